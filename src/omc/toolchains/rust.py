from omc.toolchains.folder import Folder, Found, strings, table
from omc.toolchains.model import Package


def detect(folder: Folder) -> Found | None:
    if not folder.has("Cargo.toml"):
        return None
    root = next((above for above in folder.lineage if "workspace" in above.toml("Cargo.toml")), folder)
    excluded = strings(table(root.toml("Cargo.toml"), "workspace").get("exclude"))
    if any(root.includes(above, excluded) for above in folder.lineage):
        root = folder
    scope = " --workspace" if "workspace" in root.toml("Cargo.toml") else ""
    package = Package(
        toolchain="cargo",
        cwd=root.path,
        checks=root.checks([("test", f"cargo test{scope} --no-fail-fast")]),
        installers=("cargo add", "cargo fetch"),
        caches=("~/.cargo/registry", "~/.cargo/git"),
        keeps=(root.join("target"),),
    )
    return Found(package)
