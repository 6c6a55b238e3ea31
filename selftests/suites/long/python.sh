#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The manual's recipe for Python 3.13, which comes from conda-forge.
. selftests/answers/lib.sh
. "$top/selftests/lib/conda.sh"

python=$top/build/python/bin/python3.13
if ! conda_install "$top/build/python" python=3.13; then
	tap_done
	exit
fi

cat >script.py <<'END'
def inner(n):
    return n * n
def outer():
    return sum([inner(n) for n in range(100)])
outer()
END
# The cache must outlive the guest, whose /tmp has the jitdump file.
export PERF_BUILDID_DIR=$PWD/cache
cat >record.sh <<END
export PERF_BUILDID_DIR=$PERF_BUILDID_DIR
rtit record -o dump.data -- $python -X perf_jit script.py
rtit record -o map.data -- $python -X perf script.py
END
tap_check "record" "$top/selftests/vm/run" --timeout 600 -- sh -e record.sh

tap_equal "-X perf_jit: each call of a Python function is counted" '[true,100]' \
	"$(query dump '[.exact, (.functions[] | select(.name | startswith("py::inner:")).calls)]')"
tap_equal "and is under its caller" 'py::<module> py::outer py::inner' \
	"$(folded dump | grep -E 'py::inner[^;]* [0-9]+$' | grep -oE 'py::[^:]+' | xargs)"
tap_equal "-X perf is not enough, and rtit says so" true \
	"$(query map 'any(.problems[]; .message | contains("-X perf_jit"))')"
tap_done
