from omc.toolchains.folder import Folder, Found
from omc.toolchains.model import Package


def detect(folder: Folder) -> Found | None:
    if not folder.has("go.mod"):
        return None
    vet = folder.checks([("lint", "go vet ./...")])
    has_tests = folder.tests(("_test.go",), "", ["go.mod"])
    package = Package(
        toolchain="go",
        cwd=folder.path,
        checks=folder.checks([("test", "go test -v ./...")]) + vet if has_tests else vet,
        installers=("go get", "go mod tidy", "go mod download"),
        caches=("~/go/pkg", "~/.cache/go-build", "~/Library/Caches/go-build"),
    )
    return Found(package)
