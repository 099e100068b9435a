"""Adds to an installed tree all that it takes from a conda environment, so that it runs wherever it is put."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
PLUGINS = [
    "platforms/libqxcb.so",
    "platforms/libqwayland*.so",
    "platforms/libqoffscreen.so",
    "platforminputcontexts/libcomposeplatforminputcontextplugin.so",
    "platformthemes/libqxdgdesktopportal.so",
    "wayland-shell-integration/libxdg-shell.so",
    "wayland-decoration-client/libbradient.so",
]
# Used only on a machine that has no fonts or keyboard maps of its own.
FALLBACKS = {
    "fonts/DejaVuSans.ttf": "share/cairn/fallback/fonts/DejaVuSans.ttf",
    "share/X11/xkb": "share/cairn/fallback/xkb",
}
PUBLIC_DOMAIN = "blessing"  # SQLite's
GLIBC = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|util|pthread|resolv))\.so\.\d+")


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    build: str
    licence: str
    unpacked: Path


def owners(environment: Path) -> dict[Path, Package]:
    packages = {}
    for record in (json.loads(path.read_text()) for path in environment.glob("conda-meta/*.json")):
        unpacked = Path(record["extracted_package_dir"])
        package = Package(record["name"], record["version"], record["build"], record.get("license", ""), unpacked)
        packages.update({environment / file: package for file in record["files"]})
    return packages


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def patchelf(*arguments: str | Path) -> str:
    return subprocess.check_output([Path(sys.executable).with_name("patchelf"), *arguments], text=True)


def without_prefix(contents: bytes, prefix: Path) -> bytes:
    """Points the paths that conda wrote into a binary at the system's folders, keeping every offset."""
    old = os.fsencode(prefix)

    def replace(match: re.Match[bytes]) -> bytes:
        text = match[0].replace(old + b"/etc", b"/etc").replace(old + b"/var", b"/var").replace(old, b"/usr")
        return text.ljust(len(match[0]), b"\0")

    return re.sub(re.escape(old) + rb"[^\0]*", replace, contents)


class Bundle:
    def __init__(self, tree: Path, environment: Path) -> None:
        self.tree = tree
        self.environment = environment
        self.owners = owners(environment)
        self.packages: set[Package] = set()
        self.copies: dict[Path, Path] = {}

    def take(self, source: Path, target: Path) -> None:
        if source.is_dir():
            for child in source.iterdir():
                self.take(child, target / child.name)
            return
        self.packages.add(self.owners[source.resolve()])
        target.parent.mkdir(parents=True, exist_ok=True)
        # One library under several names, as OpenBLAS and OpenMP are, must still be loaded only once.
        if (first := self.copies.setdefault(source.resolve(), target)) != target:
            target.symlink_to(os.path.relpath(first, target.parent))
            return
        target.write_bytes(without_prefix(source.read_bytes(), self.environment))
        if is_elf(target):
            target.chmod(0o755)
            if ".so" in target.name:
                self.take_libraries_of(target)

    def take_libraries_of(self, binary: Path) -> None:
        for name in patchelf("--print-needed", binary).split():
            if not GLIBC.fullmatch(name) and not (self.tree / "lib" / name).exists():
                self.take(self.environment / "lib" / name, self.tree / "lib" / name)

    def adopt(self, binary: Path) -> None:
        # RPATH, unlike RUNPATH, wins over the LD_LIBRARY_PATH that a cluster's modules set.
        libraries = os.path.relpath(self.tree / "lib", binary.parent)
        patchelf("--force-rpath", "--set-rpath", f"$ORIGIN/{libraries}", binary)
        self.take_libraries_of(binary)

    def write_licences(self, header_only: list[str]) -> None:
        folder = self.tree / "share/doc/cairn/bundled"
        named = {package.name: package for package in [*owners(Path(sys.prefix)).values(), *self.owners.values()]}
        rows = []
        for package in sorted(self.packages | {named[name] for name in header_only}, key=lambda package: package.name):
            rows.append(f"| {package.name} | {package.version} | {package.build} | {package.licence} |\n")
            if package.licence != PUBLIC_DOMAIN:
                copy_licence(package, named, folder / package.name)
        (folder / "README.md").write_text((HERE / "bundled.md").read_text() + "".join(rows))


def copy_licence(package: Package, named: dict[str, Package], target: Path) -> None:
    """A few packages leave their licence's text to another, and the GPL's variants only add to the GPL's."""
    if package.name == "utfcpp":
        # Its licence is the opening comment of this header.
        target.mkdir(parents=True)
        shutil.copy(package.unpacked / "include/utf8.h", target)
        return
    holder = named["freetype"] if package.name == "libfreetype6" else package
    places = [holder.unpacked / "info/licenses", holder.unpacked / "share/licenses"]
    found = [place for place in places if place.is_dir()]
    if not found:
        sys.exit(f"{holder.unpacked} has no licence; if the package cache was cleaned, make the environment again")
    for place in found:
        shutil.copytree(place, target, dirs_exist_ok=True)
    if "GPL-3.0" in package.licence:
        shutil.copy(named["ld_impl_linux-64"].unpacked / "info/licenses/COPYING3", target / "GPL-3.0.txt")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("environment", type=Path)
    options = parser.parse_args()
    tree: Path = options.tree
    environment: Path = options.environment.resolve()
    bundle = Bundle(tree, environment)

    (tree / "libexec").mkdir()
    (tree / "bin/cairn-gui").rename(tree / "libexec/cairn-gui")
    for binary in [path for path in tree.rglob("*") if path.is_file() and not path.is_symlink() and is_elf(path)]:
        if binary.name != "cairn-static":
            bundle.adopt(binary)
    for pattern in PLUGINS:
        plugins = list(environment.glob(f"lib/qt6/plugins/{pattern}")) or sys.exit(f"Qt has no plugin {pattern}")
        for plugin in plugins:
            bundle.take(plugin, tree / plugin.relative_to(environment))
    for source, target in {**FALLBACKS, "bin/rclone": "lib/cairn/rclone"}.items():
        bundle.take(environment / source, tree / target)

    (tree / "libexec/qt.conf").write_text("[Paths]\nPrefix = ..\nPlugins = lib/qt6/plugins\n")
    shutil.copy(HERE / "start_window.sh", tree / "bin/cairn-gui")
    shutil.copy(HERE / "uninstall.sh", tree / "uninstall")
    shutil.copy(HERE / "fonts.conf", tree / "share/cairn/fallback")
    bundle.write_licences(header_only=["cli11", "cpp-httplib", "msgpack-cxx", "nlohmann_json", "utfcpp"])
    files = sorted(str(path.relative_to(tree)) for path in tree.rglob("*") if not path.is_dir())
    (tree / "share/cairn/installed-files-1").write_text("".join(f"{file}\n" for file in files))


if __name__ == "__main__":
    main()
