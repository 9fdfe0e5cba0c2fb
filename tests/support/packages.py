"""Tiny packages that real installers take offline."""

import io
import json
import tarfile
import zipfile


def node_package(folder, name, version, **manifest):
    short = name.rpartition("/")[2]
    contents = {
        "package.json": json.dumps({"name": name, "version": version, "bin": {short: "cli.js"}, **manifest}),
        "cli.js": "",
    }
    with tarfile.open(path := folder / f"{short}-{version}.tgz", "w:gz") as archive:
        for file, text in contents.items():
            member = tarfile.TarInfo(f"package/{file}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return path


def wheel(folder, name, namespace, version="1.0", requires=()):
    about = f"{name}-{version}.dist-info"
    requirements = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    contents = {
        f"{namespace}/{name}.py": "def main(): pass\n",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requirements}",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/entry_points.txt": f"[console_scripts]\n{name} = {namespace}.{name}:main\n",
    }
    contents[f"{about}/RECORD"] = "".join(f"{file},,\n" for file in (*contents, f"{about}/RECORD"))
    with zipfile.ZipFile(path := folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        for file, text in contents.items():
            archive.writestr(file, text)
    return path
