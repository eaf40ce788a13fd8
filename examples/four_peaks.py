"""Does it matter where the angle 0 is put? python examples/four_peaks.py

The experiment behind Tables 1 and 2 of Miniak-Górecka, Podlaski and Gwizdałła, "Using K-Means
Clustering in Python with Periodic Boundary Conditions", on a synthetic draw of our own: angles with
four peaks are turned by 0, 90 and 280 degrees, and clustered on a line and on the circle.
"""

from itertools import combinations

from periclust import KMeans, compare, datasets

SHIFTS = (0, 90, 280)
BOXES = {"open": None, "periodic": 360}
INDICES = ("Rand", "Adjusted", "Arabie", "Hubert", "Fowlkes", "Jaccard")


def print_row(*cells):
    print("".join(f"{cell:>11}" for cell in cells))


def main():
    angles, _ = datasets.four_peaks(random_state=0)
    fits = {
        (shift, method): KMeans(4, box=box).fit((angles + shift) % 360)
        for shift in SHIFTS
        for method, box in BOXES.items()
    }

    print("Agreement between clusterings")
    print_row("First", "", "Second", "", *INDICES)
    for first, second in combinations(fits, 2):
        agreement = compare(fits[first].labels_, fits[second].labels_)
        print_row(*first, *second, *(f"{index:.3f}" for index in agreement))

    print("\nWithin-cluster sum of squares")
    print_row("Shift", *BOXES, "Ratio")
    for shift in SHIFTS:
        on_line, on_circle = (fits[shift, method].inertia_ for method in BOXES)
        print_row(shift, f"{on_line:,.0f}", f"{on_circle:,.0f}", f"{on_circle / on_line:.2f}")


if __name__ == "__main__":
    main()
