"""Mesh files as exporters really write them."""

import numpy as np
import pytest

from pipeline import UserError, render, write_image
from pipeline.io.meshes import load_mesh
from pipeline.io.reader_warnings import MOST_WARNINGS

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
FACES = "element face 1\nproperty list uchar int vertex_indices\n"


@pytest.fixture
def read(tmp_path):
    def read(name, text, library=None):
        if library:
            (tmp_path / "a.mtl").write_text(library, "latin-1")
        (tmp_path / name).write_text(text, "latin-1")
        return load_mesh(tmp_path / name)

    for name, color in {"red": (1, 0, 0), "blue": (0, 0, 1)}.items():
        write_image(tmp_path / f"{name}.png", np.full((1, 1, 3), color, float))
    return read


def ply(columns="", values="", faces=FACES, face="3 0 1 2", comments=""):
    properties = "".join(
        f"property {each}\n" for each in f"float x,float y,float z,{columns}".split(",") if each
    )
    rows = "".join(f"{point} {values}\n" for point in ("0 0 0", "1 0 0", "0 1 0"))
    return f"ply\nformat ascii 1.0\n{comments}element vertex 3\n{properties}{faces}end_header\n{rows}{face}\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.obj", f"# Würfel\n{TRIANGLE}f 1 2 3"),
        ("a.obj", f"{TRIANGLE}usemtl (null)\nf 1 2 3"),
        *(
            ("a.obj", f"{TRIANGLE}vt {nan} 0\nvn {nan} {nan} {nan}\nf 1/1/1 2/1/1 3/1/1")
            for nan in ("nan", "-nan(ind)", "-1.#IND00", "inf")
        ),
        ("a.ply", ply(comments="comment Würfel\n")),
        ("a.ply", ply("float quality", "nan")),
        ("a.ply", ply("float nx,float ny,float nz", "nan 0 0")),
        ("a.stl", "solid Würfel\nfacet\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendfacet\nendsolid"),
    ],
)
def test_what_is_not_needed_refuses_nothing(read, name, text):
    asset = read(name, text)
    (part,) = asset.parts
    assert part.vertices[part.faces].tolist() == [[[0, 0, 0], [1, 0, 0], [0, 1, 0]]]
    assert part.normals.tolist() == [[0, 0, 1]] * 3 and not asset.warnings


@pytest.mark.parametrize(("space", "encoding"), [("\xa0", "utf-8"), ("\xa0", "latin-1"), ("\u3000", "utf-8")])
def test_a_no_break_space_parts_words_and_stays_within_a_name(tmp_path, space, encoding):
    (tmp_path / "a.mtl").write_text("newmtl_dark_red\nKd_1 0 0".replace("_", space), encoding)
    text = f"mtllib_a.mtl\n{TRIANGLE}usemtl_dark_red_\nf_1 2_3"
    (tmp_path / "a.obj").write_text(text.replace("_", space), encoding)
    asset = load_mesh(tmp_path / "a.obj")
    assert [part.material["color"] for part in asset.parts] == [[1, 0, 0]] and not asset.warnings


def test_utf_16_is_named(tmp_path):
    (tmp_path / "a.obj").write_text(f"{TRIANGLE}f 1 2 3", "utf-16")
    with pytest.raises(UserError, match="UTF-16"):
        load_mesh(tmp_path / "a.obj")


def test_faces_without_normals_get_them_and_the_others_keep_theirs(read):
    (part,) = read("a.obj", f"{TRIANGLE}v 0 0 1\nvn 0 3 4\nf 1//1 2//1 3//1\nf 1 4 2").parts
    assert part.normals[part.faces] == pytest.approx(np.array([[[0, 0.6, 0.8]] * 3, [[0, 1, 0]] * 3]))
    assert part.vertices[part.faces[1]].tolist() == [[0, 0, 0], [0, 0, 1], [1, 0, 0]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.obj", TRIANGLE.replace("\n", " 255 128 0\n") + "f 1 2 3"),
        ("a.obj", TRIANGLE.replace("\n", " 1 0.50196 0\n", 1) + "f 1 2 3"),
        ("a.ply", ply("uchar diffuse_red,uchar diffuse_green,uchar diffuse_blue", "255 128 0")),
        ("a.ply", ply("float r,float g,float b", "255 128 0")),
    ],
)
def test_vertex_colours(read, name, text):
    assert read(name, text).parts[0].colors[0] == pytest.approx([1, 0.21586, 0], abs=1e-5)


def test_ply_strips_keep_their_winding(read):
    strips = "element tristrips 2\nproperty list int int vertex_indices\n"
    (part,) = read("a.ply", ply(faces=strips, face="9 0 1 2 0 -1 1 1 0 2\n3 2 0 1")).parts
    assert (part.vertices[part.faces] @ (1, 2, 0)).tolist() == [[0, 1, 2], [2, 1, 0], [0, 1, 2], [2, 0, 1]]


def test_ply_faces_choose_their_textures(read, tmp_path):
    comments = "".join(f"comment TextureFile {name}.png\n" for name in ("red", "gone", "blue"))
    faces = FACES.replace("1", "3") + "property int texnumber\n"
    asset = read("a.ply", ply(faces=faces, face="3 0 1 2 2\n3 0 1 2 1\n3 2 1 0 2", comments=comments))
    maps = [(len(part.faces), part.material and part.material["color_map"]) for part in asset.parts]
    assert maps == [(1, None), (2, str(tmp_path / "blue.png"))]
    assert "a.ply:4:21: warning: cannot find the texture 'gone.png'" in str(*asset.warnings)


@pytest.mark.parametrize(
    ("used", "library", "key", "value"),
    [
        ("a # note", "newmtl a\nd 0.5", "opacity", 0.5),
        ("a", "newmtl a # note\nd -halo 0.5", "opacity", 0.5),
        ("Material #2", "newmtl Material #2\nd 0.5\nnewmtl Material #3\nd 1", "opacity", 0.5),
        ("Bär", "newmtl Bär\nd 0.5\nnewmtl Bör\nd 1", "opacity", 0.5),
        ("a", "newmtl a\nKd xyz 0.41239 0.21264 0.01933", "color", [1, 0, 0]),
        ("a", "newmtl a\nKd 0 0 0\nmap_Kd -colorspace sRGB red.png # note", "color", [1, 1, 1]),
        ("a", "newmtl a\nKe 0 0 0\nmap_Ke red.png", "emission", [1, 1, 1]),
    ],
)
def test_mtl_spellings(read, used, library, key, value):
    asset = read("a.obj", f"mtllib a.mtl # note\nusemtl {used}\n{TRIANGLE}f 1 2 3", library)
    assert asset.parts[0].material[key] == pytest.approx(value, abs=1e-3) and not asset.warnings


def test_what_is_missing_is_located_and_the_rest_is_shown(read, tmp_path):
    library = (
        "newmtl a\nKd 0 0 0\nmap_Kd gône.png\nKe 1 1 1\nmap_Ke lost.png\nnewmtl b\nmap_Kd -clamp on red.png"
    )
    faces = "".join(f"usemtl {name}\nf 1 2 3\n" for name in "abc")
    asset = read("a.obj", f"mtllib a.mtl\n{TRIANGLE}{faces}usemtl unused", library)
    assert [(each.where.line, each.message) for each in asset.warnings] == [
        (3, "cannot find the texture 'g?ne.png'"),
        (5, "cannot find the texture 'lost.png'"),
        (9, "no material library defines 'c'"),
    ]
    assert asset.parts[0].material.keys() == {"use"}
    assert asset.parts[1].material["color_map"] == {"file": str(tmp_path / "red.png"), "wrap": "clamp"}
    assert render(tmp_path / "a.obj", size=[4, 4], samples=1).warnings == list(asset.warnings)
    asset = read("a.obj", f"mtllib gone.mtl a.mtl\n{TRIANGLE}usemtl b\nf 1 2 3\nusemtl c\nf 1 2 3")
    assert "library 'gone.mtl'" in str(*asset.warnings) and asset.parts[0].material


def test_warnings_are_limited(read):
    faces = "".join(f"usemtl m{number}\nf 1 2 3\n" for number in range(2 * MOST_WARNINGS))
    assert len(read("a.obj", TRIANGLE + faces).warnings) == MOST_WARNINGS
