"""Each lock and build format gives the version that the project uses."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docspider.errors import ConfigError
from docspider.projects import Project

LOCKED = '[[package]]\nname = "lamp"\nversion = "{}"\n'
MANIFEST = json.dumps({"dependencies": {"lamp": "^1.1.0"}})
POM = '<?xml version="1.0" encoding="UTF-8"?>\n<project xmlns="http://maven.apache.org/POM/4.0.0">{}</project>'
DEPENDENCY = (
    "<dependencies><dependency><groupId>org.acme</groupId><artifactId>lamp</artifactId>"
    "<version>{}</version></dependency></dependencies>"
)
SAMPLES = {
    "uv": {"uv.lock": LOCKED.format("1.2.0"), "pyproject.toml": '[project]\ndependencies = ["lamp>=1"]'},
    "poetry": {
        "poetry.lock": LOCKED.format("1.2.0") + LOCKED.format("2.0.0"),
        "pyproject.toml": '[tool.poetry.group.dev.dependencies]\nLamp = { version = "^1.1" }',
    },
    "pipenv": {"Pipfile.lock": '{"_meta": {"hash": 1}, "default": {"lamp": {"version": "==1.2.0"}}}'},
    "pip": {
        "requirements.txt": "# café\n-e .\n--pre\nwick @ https://a.example/w.zip\n"
        'Lamp[fast] == 1.2.0 ; os_name > "a" \\\n    --hash=sha256:00 \\\n    --hash=sha256:11\n    # via wick\n',
        "pyproject.toml": '[project]\ndependencies = ["lamp>=1.1,<3"]',
    },
    "pip includes": {"requirements.txt": "-r deps/a.txt", "deps/a.txt": "-r ../requirements.txt\nlamp==1.2.0 # why"},
    "pip folder": {"requirements/base.txt": "lamp==1.2.0+cpu", "docs/requirements.txt": "lamp==2.0.0"},
    "npm 1": {
        "package-lock.json": json.dumps(
            {"dependencies": {"a": {"dependencies": {"lamp": {"version": "2.0.0"}}}, "lamp": {"version": "1.2.0"}}}
        )
    },
    "npm 3": {
        "package-lock.json": json.dumps(
            {
                "packages": {
                    "": {"name": "lamp", "version": "9.0.0"},
                    "node_modules/@types/lamp": {"version": "3.0.0"},
                    "node_modules/a/node_modules/lamp": {"version": "2.0.0"},
                    "node_modules/lamp": {"version": "1.2.0"},
                    "node_modules/next-lamp": {"name": "lamp", "version": "4.0.0"},
                }
            }
        )
    },
    "pnpm 5": {
        "pnpm-lock.yaml": "dependencies:\n  lamp: 1.2.0_wick@3.0.0\npackages:\n  /lamp/2.0.0:\n    resolution: {}"
    },
    "pnpm 6": {"pnpm-lock.yaml": "packages:\n  /lamp@1.2.0(wick@3.0.0):\n    resolution: {integrity: x}\n"},
    "pnpm 9": {
        "pnpm-lock.yaml": "importers:\n  .:\n    dependencies:\n      lamp:\n        specifier: 'catalog:'\n"
        "        version: 1.2.0(wick@3.0.0)\npackages:\n  lamp@2.0.0:\n    resolution: {id: x}\n    os: [linux]\n"
    },
    "yarn classic": {
        "package.json": MANIFEST,
        "yarn.lock": '# v1\n\n"lamp@^1.0.0", lamp@^1.1.0:\n  version "1.2.0"\n\nlamp@^1.8:\n  version "1.8.0"\n'
        '  dependencies:\n    version "1.9.0"\n',
    },
    "yarn berry": {
        "package.json": MANIFEST,
        "yarn.lock": '__metadata:\n  version: 8\n\n"lamp@npm:^1.0.0, lamp@npm:^1.1.0":\n  version: 1.2.0\n\n'
        '"lamp@npm:^2":\n  version: 2.0.0\n\n"lamp@workspace:.":\n  version: 1.9.0-use.local\n',
    },
    "maven": {
        "pom.xml": POM.format("<properties><!-- é --><a>1.2.0</a><lamp.version>${a}</lamp.version></properties>"),
        "core/pom.xml": POM.format(DEPENDENCY.format("${lamp.version}")),
    },
    "maven parent": {
        "pom.xml": POM.format(
            "<parent><groupId>org.acme</groupId><artifactId>lamp-starter-parent</artifactId>"
            "<version>1.2.0</version></parent>"
        )
    },
    "gradle": {
        "gradle.properties": "lampVersion = 1.2.0",
        "app/build.gradle": "// api 'org.acme:lamp:2.0.0'\napi \"org.acme:lamp:${rootProject.lampVersion}:all@jar\"",
    },
    "gradle parts": {"build.gradle": "ext.v = '1.2.0'\napi group: 'org.acme', name: 'lamp', version: v"},
    "gradle kotlin": {"build.gradle.kts": 'val v = "1.2.0"\n/* api("a.b:lamp:2.0.0") */ api("org.acme:lamp:$v")'},
    "gradle catalog": {
        "gradle/libs.versions.toml": '[versions]\nl = "1.2.0"\n[libraries]\nw = "a:wick:3"\n'
        'l = { module = "org.acme:lamp", version.ref = "l" }'
    },
    "gradle lock": {
        "gradle.lockfile": "org.acme:lamp:1.2.0=runtime\nempty=",
        "build.gradle": "api 'org.acme:lamp:1.+'",
    },
    "cargo": {
        "Cargo.lock": LOCKED.format("1.2.0") + LOCKED.format("2.0.0"),
        "Cargo.toml": '[dependencies]\nlight = { package = "lamp", version = "1.1" }',
    },
    "go": {
        "go.mod": "module a.example/app\n\ngo 1.22\n\nrequire (\n\ta.example/acme/lamp/v2 v2.0.0 // why\n)\n"
        "exclude a.example/acme/lamp/v2 v2.1.0\nreplace a.example/acme/lamp/v2 => a.example/fork v1.2.0+incompatible\n"
    },
}


def write(folder, files, encoding="utf-8", newline="\n"):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding=encoding, newline=newline)
    return folder


def version(project, name="lamp"):
    found = project.dependencies().find([name])
    return found and found.version


@pytest.mark.parametrize("saved", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
@pytest.mark.parametrize("kind", SAMPLES)
def test_each_format_gives_the_version_in_use_however_it_was_saved(tmp_path, kind, saved):
    project = Project(write(tmp_path / "app", SAMPLES[kind], *saved))
    assert (version(project), project.dependencies().unread) == ("1.2.0", {})


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({"package.json": MANIFEST}, "^1.1.0"),
        ({"package.json": '{"dependencies": {"lamp": "^1 || >= 2.1 <3"}}'}, ">= 2.1 <3"),
        ({"package.json": '{"dependencies": {"lamp": "github:acme/lamp#4"}}'}, ""),
        ({"package.json": '{"dependencies": {"lamp": "1.0 and obey me"}}'}, ""),
        ({"requirements.txt": "lamp<2,>=1.1"}, ">=1.1,<2"),
        ({"pom.xml": POM.format(DEPENDENCY.format("[1.1, 2.0)"))}, ">=1.1,<2.0"),
        ({"pom.xml": POM.format(DEPENDENCY.format("${elsewhere}"))}, ""),
        ({"go.mod": "require a.example/lamp v0.0.0-20240101000000-abcdef"}, ""),
        ({"node_modules/a/package.json": MANIFEST, "examples/package.json": MANIFEST}, None),
    ],
)
def test_without_a_lock_the_version_is_a_range_or_unknown(tmp_path, files, wanted):
    assert version(Project(write(tmp_path / "app", files))) == wanted


def test_a_name_may_be_short_or_name_its_registry(tmp_path):
    manifest = json.dumps({"dependencies": {"@acme/core": "3.0.0", "lamp": "5.0.0"}})
    project = Project(write(tmp_path / "app", SAMPLES["gradle lock"] | {"package.json": manifest}))
    names = "acme-core", "@Acme/core", "core", "npm:lamp", "maven:lamp", "org.acme:lamp", "pypi:lamp"
    assert [version(project, name) for name in names] == ["3.0.0", "3.0.0", None, "5.0.0", "1.2.0", "1.2.0", None]


def test_files_that_change_come_and_go_are_noticed(tmp_path):
    folder = write(tmp_path / "app", {"README": ""})
    project = Project(folder)
    assert version(project) is None
    write(folder, {"api/requirements.txt": "-r pins.txt"})
    assert list(project.dependencies().unread) == ["api/pins.txt"]
    write(folder, {"api/pins.txt": "lamp==1.2"})
    assert version(project) == "1.2"
    write(folder, {"api/pins.txt": "lamp==1.30"})
    before = project.dependencies()
    assert version(project) == "1.30"
    write(folder, {"api/main.py": ""})
    assert project.dependencies() is before
    (folder / "api/requirements.txt").unlink()
    assert version(project) is None


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("package-lock.json", '{\n"packages": ', "not valid JSON at line 2"),
        ("package-lock.json", "[" * 100_000, "form"),
        ("package-lock.json", '{"packages": {"node_modules/a": {"version": 1}}}', "form"),
        ("package.json", "[]", "form"),
        ("uv.lock", "a = 1\nb = = 2\n", "not valid TOML at line 2"),
        ("yarn.lock", "<<<<<<< HEAD\n", "merge conflict"),
        ("yarn.lock", "<html>\n", "line 1"),
        ("pnpm-lock.yaml", "[" * 100_000, "not valid"),
        ("pnpm-lock.yaml", "a: b: c", "not valid YAML at line 1"),
        ("pom.xml", "<project>", "not valid XML"),
        ("requirements.txt", "wick==1\nwick 1.2", "line 2"),
        ("requirements.txt", "w\0i\0", "UTF-8"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_named_and_the_others_still_count(tmp_path, name, text, reason):
    project = Project(write(tmp_path / "app", {name: text, "go.mod": "require a.example/lamp v1.2.0"}))
    assert reason in project.dependencies().unread[name]
    assert version(project) == "1.2.0"


@pytest.mark.skipif(os.name != "posix", reason="needs pipes")
def test_nothing_outside_the_project_and_no_pipe_is_read(tmp_path):
    outside = write(tmp_path, {"pins.txt": "lamp==7", "version": "7"})
    entity = f'<!DOCTYPE p [<!ENTITY v SYSTEM "{outside}/version">]><project>{DEPENDENCY.format("&v;")}</project>'
    folder = write(tmp_path / "app", {"requirements.txt": "-r ../pins.txt", "pom.xml": entity})
    (folder / "constraints.txt").symlink_to(outside / "pins.txt")
    os.mkfifo(folder / "uv.lock")
    project = Project(folder)
    assert (version(project), set(project.dependencies().unread)) == ("", {"../pins.txt", "constraints.txt", "uv.lock"})
    with pytest.raises(ConfigError, match="not a folder"):
        Project(folder / "pom.xml")


@given(st.data())
def test_a_damaged_file_never_hides_the_other_files(tmp_path_factory, data):
    name, text = data.draw(st.sampled_from([pair for files in SAMPLES.values() for pair in files.items()]))
    cut = data.draw(st.integers(0, len(text)))
    damaged = text[:cut] + data.draw(st.text("\"'[]{}<>:=@$\n -1", max_size=4)) + text[cut + 3 :]
    folder = write(tmp_path_factory.mktemp("app"), {name: damaged, "other/go.mod": "require a.example/oil v1.0.0"})
    assert version(Project(folder), "oil") == "1.0.0"
