from periclust.cli import main

main()
