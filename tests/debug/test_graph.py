import json
from pathlib import Path
from xml.etree import ElementTree

from pipeline.debug import shader_graph
from tests.support import EXAMPLES, scene_of, wall

VSL = """
channel float Surface:Wear
channel float Surface:Spare
material Worn { surface properties { Surface:Wear = Surface:Position.x; Surface:Spare = Surface:UV.x } }
material Idle { surface finishing { Surface:Spare += 1 } }
"""


def worn(**tables):
    materials = {"paint": {"use": "Matte", "color": "Surface:Wear"}}
    return scene_of([wall(0, ["paint", "Worn", "Idle"])], VSL, materials=materials, **tables)


def pruned(graph):
    return {channel["name"] for channel in graph.to_json()["channels"] if not channel["live"]}


def test_order_wires_and_pruning():
    graph = shader_graph(worn())
    data = graph.to_json()
    shaders = {shader["id"]: shader for shader in data["shaders"]}
    assert [name for name in shaders if not name.startswith("default")] == [
        "Worn.surface properties",
        "Matte.surface properties",
        "Idle.surface finishing",
    ]
    assert [name for name, shader in shaders.items() if not shader["live"]] == ["Idle.surface finishing"]
    assert shaders["Worn.surface properties"]["line"] == 4
    wear = [(e["from"], e["to"], e["parameter"]) for e in data["edges"] if e["channel"] == "Surface:Wear"]
    assert wear == [
        ("Worn.surface properties", "Surface:Wear", None),
        ("Surface:Wear", "Matte.surface properties", "color"),
    ]
    assert pruned(graph) == {"Surface:Spare", "Surface:UV"}
    assert not pruned(shader_graph(worn(), channels=["Surface:Spare"]))


def test_an_image_pass_keeps_a_channel_live():
    scene = worn(post=[{"use": "Exposure", "stops": "Image:Spare"}])
    assert not pruned(shader_graph(scene))


def test_the_drawings_grey_what_is_pruned():
    graph = shader_graph(worn())
    wires = ElementTree.fromstring(graph.to_svg()).findall("{*}g[@data-channel]")
    assert [wire.get("data-channel") for wire in wires] == list(graph.channels)
    colors = {wire.get("data-channel"): wire.find("{*}line").get("stroke") for wire in wires}
    grey = colors["Surface:Spare"]
    assert max(bytes.fromhex(grey[1:])) - min(bytes.fromhex(grey[1:])) < 16
    assert {name for name, color in colors.items() if color == grey} == pruned(graph)
    assert f'"Surface:Spare" [shape=ellipse, color="{grey}"' in graph.to_dot()


def test_the_command_writes_each_form_and_keeps_names_as_text(command):
    Path('<a>&"b".vsl').write_text("material M { surface properties { Surface:Color = 1 } }")
    Path("s.toml").write_text("""include = ['<a>&"b".vsl']\nobjects = [{shape = "sphere", material = "M"}]""")
    for suffix in ("svg", "dot", "json"):
        assert command("graph", "s.toml", "-o", f"g.{suffix}") == (0, "", "")
    assert '<a>&"b".vsl:1' in "".join(ElementTree.parse("g.svg").getroot().itertext())
    assert r'<a>&\"b\".vsl:1"' in Path("g.dot").read_text()
    assert "M.surface properties" in [
        shader["id"] for shader in json.loads(Path("g.json").read_text())["shaders"]
    ]
    assert command("graph", EXAMPLES / "corridor.toml", "-o", "g.png")[0] == 2
