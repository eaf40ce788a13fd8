"""How kernels are compiled and run; nothing here knows about clustering."""
