"""The lobes by which the irradiance grid weighs light: the cosine, and a narrower one for rough reflections.

That is GGX reflection seen head-on, as in a prefiltered environment map. Each has the integral pi.
"""

import math
from typing import Any

# The narrow lobe's. A probe's rays are too far apart for a lower one.
LEAST_ROUGHNESS = 0.5
_LOW, _HIGH = (1 - LEAST_ROUGHNESS**4) / 2, (1 + LEAST_ROUGHNESS**4) / 2
_INTEGRAL = 2 * (_LOW / (_HIGH - _LOW) + math.log(1 - _LOW / _HIGH)) / _LOW**2


def cosine_lobe(cosine: Any) -> Any:
    """The cosines, in lanes or in NumPy, are not negative."""
    return cosine


def glossy_lobe(cosine: Any) -> Any:
    return cosine / (_INTEGRAL * (_HIGH - _LOW * cosine) ** 2)
