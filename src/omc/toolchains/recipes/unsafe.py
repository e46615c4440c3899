"""The commands that omc never runs on a project's word: they publish, deploy, push or change the system."""

import posixpath
import re
from collections.abc import Sequence

PUBLISHING_NAME = re.compile(r"(?<![a-z])(publish|deploy|release|upload|push)(?![a-z])", re.I)
_REASONS = {
    "it changes the system": (
        r"sudo|doas|su|apt(-get|-key|-add-repository)?|add-apt-repository|dpkg|yum|dnf|apk|pacman|zypper|brew"
        r"|choco|snap",
        r"port install|systemctl|service|sysctl|mount|useradd|update-alternatives|locale-gen|ldconfig|crontab",
        r"(npm|pnpm|bun) .*(-g|--global|--location=global)|yarn global|(npm|pnpm|yarn|bun) link",
        r"(go|cargo|gem|luarocks|conda|mamba|micromamba|asdf|mise|sdk|opam|pecl|vcpkg) (install|binstall|create|env)",
        r"rustup|cpanm?|composer global|dotnet (tool install .*(-g|--global)|workload)|git config .*--(global|system)",
        r"(playwright|cypress) (install-deps|install .*--with-deps)|(cmake .*--install|(ninja|meson) (.* )?install)",
    ),
    "it needs Docker": (r"docker(-compose)?|podman(-compose)?|buildah|kind|minikube|cross|act",),
    "it publishes or deploys": (
        r"(npm|pnpm|yarn( npm)?|bun|cargo|uv|poetry|hatch|pdm|flit|lerna|changeset|jsr|deno|vsce|ovsx|maturin|dotnet)"
        r"( -\S+)* (publish|unpublish|release|login|adduser|dist-tag|deprecate|upload)(?!.*--dry-run)",
        r"twine upload|setup\.py .*(upload|register)|(gem|nuget|dotnet nuget|pod trunk) push|semantic-release|np",
        r"release-it|goreleaser(?! check)|pkg-pr-new|gh-pages|ghp-import|mike|mkdocs gh-deploy|chromatic",
        r"(mvnw?|gradlew?) (.* )?(deploy|publish\w*|release\S*|sonar\S*)",
        r"gh|glab|hub|aws|gcloud|gsutil|az|kubectl|helm(?! lint| template)|terraform (apply|destroy)|pulumi|heroku",
        r"vercel|netlify|firebase deploy|wrangler (deploy|publish|pages)|fly(ctl)?|serverless|sls|cdk deploy|surge",
        r"ansible-playbook|ssh|scp|sftp|rsync .*\w:.*",
        r"codecov(cli)?|coveralls|goveralls|php-coveralls|codacy\S*|cc-test-reporter|sonar-scanner|smokeshow|snyk",
        r"curl .*(-X ?(POST|PUT|PATCH|DELETE)|-T|--upload-file|-F|--form|-d|--data\S*)",
    ),
    "it downloads from the network": (r"curl|wget|git clone",),
    "it pushes or changes the repository": (
        r"git (-\S+ (\S+=\S+ )?)*(push|commit|tag (?!-l|--list|--sort|--points-at)\S+|merge|rebase|reset|stash|pull)",
        r"git (fetch|checkout|switch|clean|config(?! --get)|remote (add|set-url)|submodule|lfs|worktree)",
    ),
}
_RUNS_A_DOWNLOAD = re.compile(
    r"\b(curl|wget)\b[^\n;&]*\|\s*(\w+=\S+ +)*(sudo|(ba|z|da)?sh|python[\d.]*|node|ruby|perl|php)\b"
    r"|(sh|source|eval|\.) +(-\w+ +)*[\"']?[<$]\( *(curl|wget)\b"
)


def why_unsafe(words: Sequence[str]) -> str:
    """The reason not to run an unwrapped command, or nothing."""
    line = " ".join([posixpath.basename(words[0]), *words[1:]])
    if re.fullmatch(r"\S+ (--version|version)", line):
        return ""
    for reason, patterns in _REASONS.items():
        if any(re.match(rf"({pattern})( |$)", line) for pattern in patterns):
            return reason
    return ""


def runs_a_download(script: str) -> bool:
    """Whether a script pipes what it downloads into an interpreter."""
    return bool(_RUNS_A_DOWNLOAD.search(script.replace("\\\n", " ")))
