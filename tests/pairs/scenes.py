"""A seeded generator of small scenes.

Seeds come in families that share their recipes and shapes, and differ in their values, so that few compile.
"""

import random
from pathlib import Path

import numpy as np

from pipeline import write_image
from tests.io.meshes.gltf_files import Gltf

FAMILY = 8
SIZE = (13, 9)
_OUTSIDE = [0.3, 1, 5]
_BSDFS = ["Principled"] * 4 + ["PathDiffuse", "RoughMetal"]
_LOSSLESS = [*_BSDFS, "Mirror", "Emitter", "Fog", "LitFog", "Cloud"]
_OTHERS = ["FrostedGlass", "Plastic", "ShadowCatcher", "Aging", "Counting", "Feeler", "Pane"]
_SOLIDS = ["sphere", "sphere", "box", "cone", "csg", "sdf", "instances", "mesh"]
_SHEETS = ["rectangle", "disc", "model"]
_OCTAHEDRON = {
    "vertices": np.r_[np.eye(3), -np.eye(3)].tolist(),
    "faces": [[0, 1, 2], [1, 3, 2], [3, 4, 2], [4, 0, 2], [1, 0, 5], [3, 1, 5], [4, 3, 5], [0, 4, 5]],
}


def write_assets(folder: Path) -> None:
    rng = np.random.default_rng(0)
    np.save(folder / "sky.npy", rng.random((4, 8, 3)) ** 4 * 2)
    write_image(folder / "holes.png", np.kron(rng.random((4, 4, 1)) > 0.4, np.ones((2, 2, 4))))
    model = Gltf({"alphaMode": "BLEND", "emissiveFactor": [0.5, 0.2, 0]})
    pixels = np.dstack([rng.random((4, 4, 3)) * 0.4, rng.choice([0.4, 1], (4, 4))])
    model.material["pbrMetallicRoughness"]["baseColorTexture"] = model.texture(pixels)
    model.animate("translation", [0, 0.2], [[0, 0, 0], [0.5, 0.2, 0]])
    model.save(folder)


class Generator:
    """Nothing in a `physical` scene is meant to change the light, and a `white` one loses none.

    Neither has light that crosses smooth glass unless it `refracts`, since shadow rays go straight through.
    """

    def __init__(self, seed, folder, physical=False, white=False, refracts=True):
        self.family, self.draw = random.Random(f"family {seed // FAMILY}"), random.Random(seed)
        self.folder, self.physical, self.white, self.refracts = folder, physical or white, white, refracts
        self.materials = {}

    def some(self, low, high, size=3):
        return [round(self.draw.uniform(low, high), 3) for _ in range(size)]

    def often(self, usual, *others):
        return usual if self.draw.random() < 0.6 else self.draw.choice(others)

    def color(self):
        return 1 if self.white else self.some(0.2, 0.9)

    def entry(self, use, **values):
        name = f"m{len(self.materials)}"
        self.materials[name] = {"use": use, **values}
        return name

    def mask(self):
        if self.family.random() < 0.5:
            return self.entry("Noise", scale=2) + ".value"
        return self.entry("Checker", size=0.7) + ".mask"

    def values(self, use):
        often, color = self.often, self.color
        absorption = 0 if self.white else often(0, self.some(0, 1))
        match use:
            case "Principled":
                return {
                    "color": color(),
                    "metallic": often(0, 1, 0.5),
                    "roughness": often(0.5, 0, 0.2, 1),
                    "transmission": often(0, 1, 0.5) * self.refracts,
                    "absorption": absorption,
                    "subsurface": often(0, 0, 1, 0.5),
                    "subsurface_radius": self.some(0.3, 1),
                    "coat": often(0, 1),
                    "emission": 0 if self.white else often(0, 0, color()),
                    "opacity": self.mask() if self.family.random() < 0.2 else often(1, 0.5, 0.9, 0),
                }
            case "Glass":
                return {"ior": often(1.5, 1.1, 1), "absorption": absorption, "priority": often(0, 1)}
            case "FrostedGlass":
                return {"roughness": often(0.3, 0), "absorption": absorption}
            case "Fog" | "LitFog":
                return {"color": color(), "density": often(0.6, self.some(0, 1))}
            case "Cloud":
                return {"color": color(), "radius": 3, "density": 1, "detail": 1}
            case "Emitter":
                return {"color": 1 if self.white else self.some(0, 4)}
            case "Mirror":
                return {"tint": color()}
            case "PathDiffuse" | "RoughMetal" | "Plastic":
                is_painted = not self.white and self.family.random() < 0.3
                return {"color": "Surface:Paint" if is_painted else color()}
        return {}

    def material(self, mixes=2):
        family = self.family
        if mixes and family.random() < 0.3:
            amount = self.mask() if family.random() < 0.4 else self.often(0.4, 0, 1)
            sides = {side: self.material(mixes - 1) for side in "ab"}
            names = [self.entry("Mix", amount=amount, **sides)]
        else:
            use = family.choice(_LOSSLESS + ["Glass"] * 2 * self.refracts + _OTHERS * (not self.physical))
            names = [self.entry(use, **self.values(use))]
        if family.random() < 0.3:
            use = family.choice(["Cutout", "Veil"] + ["Checker", "Bump", "Greying"] * (not self.physical))
            holes = {"image": str(self.folder / "holes.png"), "cutoff": self.often(0.5, 0)}
            names.append(self.entry(use, **(holes if use == "Cutout" else {})))
        return names

    def shape(self, kind):
        match kind:
            case "rectangle":
                return {"shape": kind, "corner": [-1, -1, 0], "u": [2, 0, 0], "v": [0, 2, 0]}
            case "cone":
                return {"shape": kind, "base": [0, -1, 0], "top_radius": 0.4}
            case "mesh":
                return {"shape": kind, **_OCTAHEDRON, "smooth": not self.physical}
            case "model":
                return {"shape": "mesh", "file": str(self.folder / "a.gltf")}
            case "sdf":
                return {"shape": kind, "function": "bead", "parameters": {"size": 0.9}}
            case "instances":
                inner = self.shape(self.family.choice(["sphere", "box", "mesh"])) | {"scale": 0.6}
                return {"shape": kind, "object": inner, "transforms": [self.some(-1, 1) for _ in range(3)]}
            case "csg":
                cutter = {"shape": "sphere", "center": self.some(-0.7, 0.7)}
                cutter |= {"material": self.material()} if self.family.random() < 0.4 else {}
                operation = self.draw.choice(["union", "intersection", "difference"])
                return {"shape": kind, "operation": operation, "parts": [{"shape": "box"}, cutter]}
        return {"shape": kind}

    def thing(self, kind):
        thing = self.shape(kind) | {"channels": {"Paint": self.color()}}
        if kind != "model" or self.white:
            thing["material"] = self.material()
        if not self.physical and self.draw.random() < 0.15:
            thing["hidden_from"] = self.draw.sample(["camera", "shadow", "secondary"], self.often(1, 2))
        if kind == "plane":
            return thing | {"translate": [0, -1.5, 0]}
        place = {
            "translate": self.some(-1.5, 1.5),
            "rotate": self.some(0, 90),
            "scale": self.some(0.6, 1, 1)[0],
        }
        if self.draw.random() < 0.2:
            # Boxes then stand on the floor, and may share a face.
            place = {"translate": [self.draw.choice([-1, 1]), -0.5, 0]}
        return thing | place | {"light": self.often(True, True, False)}

    def lights(self):
        some, often = self.some, self.often
        lights = [
            {"type": "area", "corner": [-1, 3, -1], "u": [2, 0, 0], "v": [0, 0, 2], "samples": often(1, 2)},
            {"type": "point", "position": some(-1, 3), "color": 4, "radius": often(0, 0.2)},
            {"type": "distant", "direction": some(-1, -0.2), "angle": often(0, 5)},
            {"type": "spot", "position": [2, 4, 3], "look_at": [0, 0, 0], "color": 15},
        ]
        lights = self.draw.sample(lights, self.draw.randrange(1, 4))
        lights[0]["material"] = "Flicker"
        many = 18 * (self.family.random() < 0.2)
        return lights + [{"type": "point", "position": some(2, 5), "color": some(0, 2)} for _ in range(many)]

    def settings(self):
        often = self.often
        settings = {"size": SIZE, "seed": self.draw.randrange(99), "samples": often(4, 1, 3, 16, 20)}
        if self.family.random() < 0.25:
            use = self.family.choice(["Fog", "LitFog"])
            settings["medium"] = self.entry(use, color=self.color(), density=0.05)
        if not self.physical:
            optional = {
                "depth": 3,
                "threshold": 0.05,
                "refraction_depth": 2,
                "reflection_depth": 1,
                "ambient": 0.1,
            }
            optional |= {"clamp": 0.5, "transparent": True, "shutter": 0.5, "filter": "box", "frame": 3}
            settings |= {key: value for key, value in optional.items() if self.draw.random() < 0.2}
            if self.draw.random() < 0.1:
                settings |= {"noise": 0.2, "samples": 40}
        return settings

    def scene(self):
        family, shapes = self.family, _SOLIDS + _SHEETS * (not self.physical)
        objects = [self.thing(kind) for kind in ["plane"] * (not self.physical) + family.choices(shapes, k=5)]
        sky = self.often({"color": self.color()}, {"image": str(self.folder / "sky.npy")})
        scene = {
            "include": [str(Path(__file__).with_name("shaders.vsl"))],
            "objects": objects,
            "lights": [] if self.physical else self.lights(),
            "environment": {"color": 1} if self.white else sky,
            "camera": {
                "position": self.often(_OUTSIDE, self.some(0.5, 1.5)),
                "aperture": self.often(0, 0.1),
            },
            "render": self.settings(),
            "materials": self.materials,
        }
        if self.white:
            # Within an opaque solid it is dark, however white the walls are.
            scene["camera"]["position"] = _OUTSIDE
        if not self.physical:
            scene["environment"] |= self.often({}, {"light": True}, {"light": False})
            scene["camera"] |= {"material": "Shifted"} if family.random() < 0.2 else {}
            scene["post"] = [{"use": "Denoise"}] * (family.random() < 0.15)
            scene["keys"] = [self.key(objects) for _ in range(self.draw.randrange(2))]
        return scene

    def key(self, objects):
        number = self.draw.randrange(1, len(objects))
        paths = [(f"objects.{number}.{key}", [0.5, 1]) for key in ("translate", "scale", "channels.Paint")]
        paths += [("environment.intensity", [0, 1]), ("lights.0.color", [0, 3]), ("camera.fov", [30, 50])]
        for name, entry in self.materials.items():
            for key in ("opacity", "amount", "emission", "transmission", "subsurface", "density"):
                if not isinstance(entry.get(key, ""), str):
                    paths.append((f"materials.{name}.{key}", self.draw.sample([0, 1], 2)))
        path, values = self.draw.choice(paths)
        return {"path": path, "frames": [1, 3], "values": values}
