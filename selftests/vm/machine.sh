# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034 # run owns the variables
#
# The part of run that drives QEMU. A boot takes several seconds under emulation, so each kind of
# machine boots once, up to where the guest asks for its job, and every run resumes a snapshot.

snapshots=$build/vm/snapshots
snapshots_kept=40
boot_seconds=120

# The TSC's rate is the emulator's own; calibrating it would fail on a busy host.
arguments='console=ttyS0 loglevel=5 panic=-1 oops=panic mitigations=off nmi_watchdog=0'
arguments+=' tsc=reliable tsc_early_khz=2400000 no_timer_check cryptomgr.notests swiotlb=noforce'
[ "$driver" != rtit-as-intel_pt ] || arguments+=' initcall_blacklist=pt_init'

# QEMU's options take a doubled comma as itself.
image=$kernel_dir/vmlinuz
plugin=${build//,/,,}/vm/pt.so,cpu=$cpu
if [ -z "$kaslr" ]; then
	arguments+=' nokaslr'
	plugin+=,vmemmap=0xffffea0000000000
	if [ -e "$kernel_dir/vmlinux" ] && grep -qs '^CONFIG_PVH=y' "$kernel_dir/headers/.config"; then
		image=$kernel_dir/vmlinux
	fi
fi
arguments+=$append

# qemu PLUGIN_OPTIONS QEMU_OPTION...: become QEMU, in the scratch folder.
# Half of the memory lies above 4 GiB. TCG runs the features that are turned off slowly, the plugin
# reaches the APIC only through memory, and an HPET would take the RTC alarm that ends a suspend.
qemu() {
	local share=local,security_model=none,multidevs=remap

	cd "$scratch" || exit
	# No cx16: after CMPXCHG16B, an interrupt can find garbage in the flags that QEMU computes.
	exec timeout --foreground -k 5 "$timeout" qemu-system-x86_64 \
		-nodefaults -no-user-config -display none -nic none -no-reboot \
		-chardev file,id=console,path=console,append=on -serial chardev:console \
		-machine "pc,smm=off,hpet=off,max-ram-below-4g=$((memory / 2))M" -m "$memory" -smp "$smp" \
		-accel tcg,thread=single -plugin "$plugin$1" -global migration.store-global-state=off \
		-cpu max,vendor=GenuineIntel,level=0x16,-cx16,-la57,-monitor,-erms,-fsrm,-svm,-mpx,-smap,-x2apic \
		-virtfs "$share,mount_tag=host,path=/,readonly=on" \
		-virtfs "$share,mount_tag=cwd,path=${cwd//,/,,}" "${@:2}"
}

# A module that is not found is taken to be built in. The number keeps the order of loading.
make_initramfs() {
	local name order=10 root=$scratch/root

	mkdir -p "$root/modules"
	cp "$build/vm/bin/init" "$root/"
	for name in virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci \
		netfs fscache 9pnet 9pnet_virtio 9p overlay msr; do
		find "$kernel_dir/modules/" \( -name "$name.ko" -o -name "$name.ko.xz" \) \
			-exec xz -dcf {} \; >"$root/modules/$order-$name.ko" 2>/dev/null
		order=$((order + 1))
	done
	find "$root/modules" -type f -empty -delete
	(cd "$root" && find . | cpio -o -H newc --quiet) >"$scratch/initramfs"
}

# Boot, and leave "memory", "registers" and "console" in the scratch folder.
take_snapshot() {
	local pid timeout=$((timeout + boot_seconds))

	make_initramfs
	mkfifo "$scratch/booted" "$scratch/monitor"
	qemu "$1" -kernel "$image" -initrd initramfs -append "$arguments" -monitor stdio \
		<"$scratch/monitor" 3>"$scratch/booted" >/dev/null 2>"$scratch/log" &
	pid=$!
	{
		if read -r _ <&3; then
			printf '%s\n' stop 'migrate_set_parameter max-bandwidth 100G' \
				'migrate "exec:zstd -q --fast -o memory"' quit
		fi
		wait "$pid" || status=$?
	} >"$scratch/monitor" 3<"$scratch/booted"
	[ "$status" -eq 0 ] && [ -s "$scratch/registers" ] && zstd -qt "$scratch/memory"
}

# Keep the snapshot for later runs, if this user may, and drop those unused for longest.
keep_snapshot() {
	local new

	mkdir -p "$snapshots" && new=$(mktemp -d "$snapshots/new.XXXXXX") || return
	cp "$scratch"/{memory,registers,console} "$new/" && chmod -R a+rX "$new" &&
		mv -T "$new" "$1"
	rm -rf "$new"
	find "$snapshots" -mindepth 1 -maxdepth 1 -printf '%T@ %p\0' | sort -zrn |
		tail -z -n +$((snapshots_kept + 1)) | cut -z -d ' ' -f 2- | xargs -0 rm -rf
}

# Put a snapshot of this kind of machine in the scratch folder. Fails if the guest does not boot.
find_snapshot() {
	local key firmware=''

	[[ ! $faults =~ ,firmware=[0-9]+ ]] || firmware=${BASH_REMATCH[0]}
	key=$({
		echo "$cpu $smp $memory $firmware $arguments"
		stat -L -c '%s %y' "$image" "$(command -v qemu-system-x86_64)"
		cat "$build/vm/pt.so" "$build/vm/bin/init" "${BASH_SOURCE[0]}"
	} | cksum -a md5 --untagged)
	key=$snapshots/${key%% *}
	if cp "$key"/{registers,console} "$scratch/" 2>/dev/null; then
		ln -s "$key/memory" "$scratch/"
		touch -c "$key" 2>/dev/null || true
	else
		take_snapshot "$firmware" || return
		keep_snapshot "$key" 2>/dev/null || true
	fi
}

# The plugin writes the command's output to descriptors 3 and 4, and the branches to 5.
resume() {
	qemu "$faults${branches:+,branches=5}" -incoming 'exec:zstd -dc <memory' \
		3>&1 4>&2 5>"$scratch/branches" </dev/null >>"$scratch/log" 2>&1
}
