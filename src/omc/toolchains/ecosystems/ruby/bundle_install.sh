# Installs the bundle in the current folder. With the argument `frozen`, the lock file must already fit the Gemfile.
#
# If that fails, for want of a registry or of a compiler, the user's own gems may still be enough. So it leaves a
# `bundle` on the checkout's PATH whose `exec` just runs the command, and fails. omc goes on, and says so, only if
# the install failed on the start code too and the checks ran all the same.
stand_in="${GEM_HOME:?}/without-bundler"
rm -rf "$stand_in"
if [ "$1" = frozen ]; then
    BUNDLE_FROZEN=true bundle install && exit
else
    { bundle check || bundle install; } && exit
fi
real=$(command -v bundle) || exit 127
mkdir -p "$stand_in/bundler"
: >"$stand_in/bundler/setup.rb"
ln -s "$real" "$stand_in/real-bundle"
cat >"$stand_in/bundle" <<'END'
#!/bin/sh
here=$(dirname "$0")
[ "$1" = exec ] || exec "$(readlink "$here/real-bundle")" "$@"
shift
command -v "$1" >/dev/null || { echo "bundler: command not found: $1" >&2; exit 127; }
RUBYLIB="$here:$here/../../lib${RUBYLIB:+:$RUBYLIB}" exec "$@"
END
chmod +x "$stand_in/bundle"
exit 1
