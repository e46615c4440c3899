"""The little that omc knows of ecosystems whose packages it does not detect, so that a user's own checks work there.

When one of them gets a toolchain, its entries move there.
"""

from omc.sandbox.needs import USER_CACHE, SandboxNeeds
from omc.toolchains.base import ANY_FLAGS, Commands, Files, Runner, Toolchain
from omc.toolchains.languages.c import CPP, C


class Other(Toolchain):
    languages = (C, CPP)
    commands = Commands(
        runners=(
            Runner("test", r"ctest|rspec|phpunit|(dotnet|mix|swift|deno) test", "-e", operands=r"(?!exec$)\w[\w/.-]*"),
        ),
        interpreters=("deno", "ruby", "perl", "php"),
        launchers=(rf"bundle exec{ANY_FLAGS}",),
    )
    files = Files(
        build_folders=(
            *("Pods", "deps", "_build", ".build", "obj", "cmake-build-*", "zig-out", ".zig-cache", "dist-newstyle"),
            *(".dart_tool", ".stack-work"),
        )
    )
    sandbox = SandboxNeeds(
        installations=(
            *(".rbenv", ".rvm", ".rubies", ".gem/ruby", ".local/share/gem/ruby", "perl5", ".opam", ".ghcup", ".elan"),
            *(".dotnet/sdk", ".dotnet/shared", ".dotnet/host", ".dotnet/packs", ".mix/archives", ".juliaup"),
        ),
        optional_caches=(
            *(f"{USER_CACHE}/deno", f"{USER_CACHE}/composer", f"{USER_CACHE}/ccache"),
            *(".nuget/packages", ".ivy2/cache", ".pub-cache/hosted", ".hex/packages"),
        ),
        code_variables=(
            "(GEM_|C|CPLUS_INCLUDE_|C_INCLUDE_|LIBRARY_|PKG_CONFIG_|CMAKE_PREFIX_)PATH",
            "(GEM|CUDA)_HOME",
            "(RBENV|DOTNET)_?ROOT",
            "PERL5LIB",
        ),
        settings_files=(".bundle/config", ".gemrc"),
        credential_files=(".config/composer/auth.json", ".composer/auth.json", ".nuget/NuGet/NuGet.Config"),
        registry_variables=("BUNDLE_.+", "COMPOSER_AUTH"),
    )
