"""Plain scalar implementations, written apart from the compiler, for tests to compare against."""
