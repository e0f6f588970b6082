# Sourced by action.yml's steps. A Linux Python from setup-python finds its libpython only under
# /opt/hostedtoolcache, which is not its place in a container or on most self-hosted runners.
if [[ $WHEELKIT_FETCHED == /*/bin/python* ]]; then
    export LD_LIBRARY_PATH="${WHEELKIT_FETCHED%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
fi
