"""The stored files say nothing of the machine that made them."""

import base64
import io
import json
import re
import zipfile
from pathlib import Path


def layers_of(content):
    """The bytes, and whatever is packed in them as a zip, in base64 or as a module name in hex."""
    yield content
    if content.startswith(b"PK\3\4"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from layers_of(archive.read(name))
    for pickled in re.findall(rb'":serialized:": "([^"]*)"', content):
        yield from layers_of(base64.b64decode(pickled))
    for path in re.findall(rb"\.at_((?:[0-9a-f]{2})+)", content):
        yield bytes.fromhex(path.decode())


def machines_paths(content):
    path = rb"/(?:tmp|work|home|root|usr|opt|var|Users)/[\w./-]*|site-packages|[A-Z]:\\+Users"
    return {found for layer in layers_of(content) for found in re.findall(path, layer)}


def test_no_file_holds_a_machines_path_or_name():
    files = [
        file
        for file in Path(__file__).parent.glob("made*/**/*")
        if file.is_file() and "__pycache__" not in file.parts
    ]
    assert {file: found for file in files if (found := machines_paths(file.read_bytes()))} == {}
    assert {file.name.split(".")[4] for file in files if "tfevents" in file.name} == {"host"}


def test_the_search_for_paths_looks_inside_a_model():
    module = b"user_files.at_" + b"/home/ann/own.py".hex().encode()
    model = io.BytesIO()
    with zipfile.ZipFile(model, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data", json.dumps({":serialized:": base64.b64encode(module).decode()}))
    assert machines_paths(model.getvalue()) == {b"/home/ann/own.py"}
