// SPDX-License-Identifier: GPL-2.0
// usage: node perfetto-query.js ENGINE_DIR TRACE SQL...
// Prints the integers that each query gives in Perfetto's trace processor. ENGINE_DIR holds the
// WebAssembly build that Perfetto's UI uses, which expects to be a web worker and speaks protobuf.
const fs = require('fs');
const path = require('path');
const vm = require('vm');

const [engine, trace, ...queries] = process.argv.slice(2);
const Method = { append: 1, finish: 2, query: 3 };

function varint(value) {
	const bytes = [];

	for (; value > 127; value >>>= 7)
		bytes.push(value & 127 | 128);
	return Buffer.from([...bytes, value]);
}

function field(id, value) {
	if (typeof value === 'number')
		return Buffer.concat([varint(id * 8), varint(value)]);
	const bytes = Buffer.from(value);

	return Buffer.concat([varint(id * 8 + 2), varint(bytes.length), bytes]);
}

function readVarint(cursor) {
	let value = 0n;

	for (let shift = 0n; ; shift += 7n) {
		const byte = cursor.bytes[cursor.at++];

		value |= BigInt(byte & 127) << shift;
		if (!(byte & 128))
			return value;
	}
}

// The contents of each field number ID of a message, where those have a length.
function fields(bytes, id) {
	const cursor = { bytes, at: 0 }, found = [];

	while (cursor.at < bytes.length) {
		const tag = Number(readVarint(cursor)), value = Number(readVarint(cursor));

		if (tag % 8 !== 2)
			continue;
		if (tag >> 3 === id)
			found.push(bytes.subarray(cursor.at, cursor.at + value));
		cursor.at += value;
	}
	return found;
}

const within = (messages, ...ids) =>
	ids.reduce((found, id) => found.flatMap(message => fields(message, id)), messages);

function check(errors) {
	if (errors.join(''))
		throw new Error(errors.join(''));
}

const wasm = fs.readFileSync(path.join(engine, 'trace_processor.wasm'));
const worker = {
	console, TypeError, performance, TextDecoder, TextEncoder, setTimeout, clearTimeout,
	Uint8Array, WebAssembly,
	crypto: require('crypto').webcrypto,
	importScripts() {},
	location: { href: 'engine' },
	XMLHttpRequest: class { open() {} send() { this.response = wasm; } },
};

worker.self = worker;
vm.runInNewContext(fs.readFileSync(path.join(engine, 'engine_bundle.js'), 'utf8')
	.replace('const wasmBridge = new', 'const wasmBridge = self.bridge = new'), worker);
worker.bridge.whenInitialized.then(() => {
	let replies, sequence = 0;
	const port = { postMessage: data => replies.push(Buffer.from(data)) };
	const call = (method, ...args) => {
		const request = Buffer.concat([field(1, sequence++), field(2, method), ...args]);

		replies = [];
		port.onmessage({ data: new Uint8Array(field(1, request)) });
		return fields(Buffer.concat(replies), 1);
	};

	worker.onmessage({ data: port });
	check(within(call(Method.append, field(101, fs.readFileSync(trace))), 201, 2));
	call(Method.finish);
	for (const sql of queries) {
		const results = within(call(Method.query, field(103, field(1, sql))), 203);
		const cursor = { bytes: Buffer.concat(within(results, 3, 2)), at: 0 }, cells = [];

		check(within(results, 2));
		while (cursor.at < cursor.bytes.length)
			cells.push(BigInt.asIntN(64, readVarint(cursor)));
		console.log(cells.join(' '));
	}
});
