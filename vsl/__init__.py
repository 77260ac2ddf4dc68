"""The shading language: grammar, checker, built-ins and the compiler. It knows no scene."""
