# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Real programs with long traces that do not repeat. Source this from the top of the tree.
top=$PWD

# choose_workload NAME [long]: set "command", and make its input in the current directory. A long
# one writes at least 256 MB of trace, or for cc1 100 MB. A server also gets a function "client",
# which gives it its work and then stops it.
# shellcheck disable=SC2317 # the caller runs "client"
choose_workload() {
	local long=${2:+yes} size modules sources

	client() { :; }
	case $1 in
	xz)
		[ "$long" ] && size=9000000 || size=1800000
		cat /usr/bin/{sqlite3,bash,perl,python3} | dd of=input bs=$size count=1 iflag=fullblock status=none || :
		command=(xz -c input)
		;;
	sqlite3)
		[ "$long" ] && size=110000 || size=29000
		command=(sqlite3 :memory: "create table t as with recursive n(i) as
			(select 1 union all select i + 1 from n limit $size) select i, hex(i * 7919 % $((size * 5 / 6 + 7))) h from n;
			create index x on t(h); select count(*), max(a.i) from t a join t b using (h) group by h like '3%1'")
		;;
	python3)
		modules="argparse, difflib${long:+, ast, configparser, datetime, inspect, pickle, typing, zipfile}"
		command=(/usr/bin/python3 -c "import ast, json, $modules
for module in $modules:
    tree = ast.parse(open(module.__file__).read())
    text = json.dumps([ast.dump(node) for node in tree.body], indent=1)
    lines = ast.unparse(tree).splitlines()
    print(len(text), len(list(difflib.unified_diff(lines, sorted(lines)))))")
		;;
	cc1)
		sources=("$top"/user/lib/packet/packet.c)
		[ ! "$long" ] || sources+=("$top"/user/lib/{clock/clock.c,util/{escape,file,map,parse,vec,string_pool}.c})
		cat "${sources[@]}" | gcc -E -D_GNU_SOURCE -iquote "$top/user/lib" -I "$top/user/include" - >input.i
		command=("$(gcc -print-prog-name=cc1)" -quiet -O3 input.i -o input.s)
		;;
	redis | redis-blocking)
		command=(redis-server --port 0 --unixsocket socket --save '')
		[ "$1" = redis ] && load=(-n 160000 -P 16) || load=(-n 12000 -c 1)
		client() {
			until redis-cli -s socket ping >/dev/null 2>&1; do sleep 0.1; done
			redis-benchmark -s socket -q -r 100000 -t set,get,lpush "${load[@]}" >/dev/null
			redis-cli -s socket shutdown nosave
		}
		;;
	nginx)
		seq 300 >index.html
		cat >nginx.conf <<-END
			daemon off; master_process off; pid $PWD/pid; error_log $PWD/errors; events {}
			http {
				$(printf '%s_temp_path temp; ' client_body fastcgi proxy scgi uwsgi)
				access_log $PWD/log; include /etc/nginx/mime.types;
				server { listen unix:$PWD/socket; root $PWD; }
			}
		END
		command=(/usr/sbin/nginx -p "$PWD" -e errors -c nginx.conf)
		client() {
			"$top/build/bench/http_load" socket 165000
			kill -QUIT "$(<pid)"
		}
		;;
	small)
		command=(/usr/bin/python3 -c "import argparse, json")
		;;
	tiny)
		head -c 30000 /usr/bin/sqlite3 >input
		command=(xz -c input)
		;;
	rounds)
		command=("$top/build/cases/reload")
		;;
	reload)
		command=("$top/build/cases/reload" "$top"/build/cases/lib{a,b}.so)
		;;
	execs)
		command=("$top/build/cases/reload" 2000)
		;;
	esac
}
