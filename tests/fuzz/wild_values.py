"""Scenes whose shaders send huge, infinite and NaN values through every bake and lookup.

Parameters choose the value and where it goes, so the shaders are compiled once for all cases.
"""

_SITES = [
    *("SKY_LIGHT", "LIGHT_COLOR", "EYE", "GAZE", "NORMAL", "UV", "COLOR", "GLOW", "REFLECTION_SHARE"),
    *("TRANSPARENCY", "INDEX", "ABSORPTION", "ORIGIN", "DIRECTION", "WEIGHT", "REACH", "PLACE", "WAY"),
    *("WIDTH", "OFFSET"),
]
_SIZES = [0, 1e-30, 1e-12, 1, 1e5, 1e10, 1e15, 1e17, 1e18, 3e18, 1e19, 1e20, 1e30]

# A scene holds only finite numbers, so a wild value is a product and a quotient of them.
_WILD = """
    param int sites = 0
    param vec3 top = 1
    param float factor = 1
    param vec3 bottom = 1
    param float share = 1
    vec3 wild(int site, vec3 usual) {
        bool is_chosen = int(sites / site) % 2 == 1 && fract(997 * dot(usual + 0.1, (1, 2, 3))) <= share
        return is_chosen ? top * factor / bottom : usual
    }
"""
_VSL = "".join(f"const int {name} = {1 << bit}\n" for bit, name in enumerate(_SITES))
_VSL += """
float blob(vec3 p) { return p.x > 0.3 ? sqrt(0.5 - p.y) * 1e30 * (length(p) - 0.6) : length(p) - 0.6 }
material WildSky { @
    background { Surface:Illumination = wild(SKY_LIGHT, environment(wild(WAY, Ray:Direction))) }
}
material WildLight { @
    light properties { Light:Illumination = wild(LIGHT_COLOR, 1 + Light:Direction / 2) }
}
material WildEye { @
    camera { Ray:Origin = wild(EYE, Ray:Origin); Ray:Direction = wild(GAZE, Ray:Direction) }
}
material WildPass { @
    image processing {
        vec3 step = wild(OFFSET, (Image:Pixel, 0))
        Image:Illumination += neighbor(Image:Illumination, int(step.x), int(step.y))
    }
}
material Wild { @
    param texture image
    surface geometry {
        Surface:Normal = wild(NORMAL, Surface:Normal)
        Surface:UV = wild(UV, (Surface:UV, 0)).xy
    }
    surface properties {
        vec3 tint = 0.4 + 0.1 * Surface:GeometricNormal
        Surface:Color = wild(COLOR, tint * texture(image, Surface:UV))
        Surface:Illumination = wild(GLOW, tint * texture(image, Surface:UV, wild(WIDTH, tint).x))
        Surface:Reflection = wild(REFLECTION_SHARE, tint)
        Surface:Transparency = wild(TRANSPARENCY, tint)
        Surface:Refraction = wild(INDEX, 1 + tint).x
        Volume:Absorption = wild(ABSORPTION, tint)
    }
    ray setup {
        Traced Ray:Origin = wild(ORIGIN, Traced Ray:Origin)
        Traced Ray:Direction = wild(DIRECTION, Traced Ray:Direction)
        Traced Ray:Weight = wild(WEIGHT, Traced Ray:Weight)
        Traced Ray:MaxDistance = wild(REACH, 1e30).x
    }
    surface finishing {
        vec3 place = wild(PLACE, Surface:Position), way = wild(WAY, Surface:Normal)
        color seen = irradiance(place, way) + reflection_probe(place, way) + surface_cache(place, way)
        seen += screen_color(place) * screen_visibility(place) + min(probe(place, way, wild(REACH, 9).x), 1)
        seen += prefiltered_radiance(place, way, way.x)
        Surface:Illumination += 0.01 * seen * way[int(place.x)]
    }
}
""".replace("@", _WILD)
_BAKE = {"photons": 2000, "irradiance_probes": 216, "irradiance_rays": 32, "cache_resolution": 8}
_BAKE |= {"probe_size": 4, "screen_size": 8}


def scene_data(draw):
    def wild(use):
        size = draw.choice(_SIZES)
        return {
            "use": use,
            "sites": sum(1 << bit for bit in draw.sample(range(len(_SITES)), draw.choice([1, 2, 4]))),
            "top": [draw.choice([0, 1, size, size, -size]) for _ in range(3)],
            "factor": draw.choice([1, 1, 1, 3e8, 1e30]),
            "bottom": [draw.choice([1] * 7 + [0]) for _ in range(3)],
            "share": draw.choice([1, 0.5, 0.02]),
        }

    lights = [{"type": "point", "position": [2, 4, 3]}, {"type": "distant", "direction": [-1, -2, -1]}]
    objects = [
        {"shape": "plane", "point": [0, -1, 0], "material": "floor"},
        {"shape": "sphere", "material": "ball"},
        {"shape": "sdf", "function": "blob", "min": [-1] * 3, "max": [1] * 3, "material": "ball"}
        | {"translate": [draw.choice([2] + [1e6] * 5), 0, 0]},
    ]
    surfaces = {name: wild("Wild") | {"image": "image.png"} for name in ("floor", "ball")}
    return {
        "vsl": _VSL,
        "render": {"caustics": True, "depth": 3},
        "bake": _BAKE,
        "camera": {"position": [0, 1, 5], "look_at": [0, 0, 0], "material": "eye"},
        "environment": {"image": "image.png", "material": "sky"},
        "materials": surfaces | {"eye": wild("WildEye"), "sky": wild("WildSky"), "lamp": wild("WildLight")},
        "lights": [draw.choice(lights) | {"material": "lamp"}],
        "objects": objects,
        "post": [wild("WildPass")],
    }
