// Reads protocol buffers by their field numbers, for the stand-ins for servers.

// A BigInt only where a number would be rounded.
function takeVarint(input) {
  for (let value = 0n, shift = 0n; ; shift += 7n) {
    const byte = input.bytes.readUInt8(input.at++);
    value |= BigInt(byte & 127) << shift;
    if (byte < 128) return value > Number.MAX_SAFE_INTEGER ? value : Number(value);
  }
}

// Gives a function from a field's number to its values, which are numbers or buffers.
function decode(bytes) {
  const fields = {};
  for (const input = { bytes, at: 0 }; input.at < bytes.length; ) {
    const tag = takeVarint(input);
    if ((tag & 7) === 1) {
      (fields[tag >> 3] ??= []).push(bytes.readBigUInt64LE((input.at += 8) - 8));
      continue;
    }
    const value = takeVarint(input);
    if (tag & 5 || (tag & 2 && input.at + value > bytes.length)) throw new Error('not a protocol buffer');
    (fields[tag >> 3] ??= []).push(tag & 2 ? bytes.subarray(input.at, (input.at += value)) : value);
  }
  return (number) => fields[number] ?? [];
}

function unpack(values) {
  return values.flatMap((bytes) => {
    if (typeof bytes === 'number') return bytes;
    const numbers = [];
    for (const input = { bytes, at: 0 }; input.at < bytes.length; ) numbers.push(takeVarint(input));
    return numbers;
  });
}

const scalar = (message, number) => message(number).at(-1) ?? 0;

module.exports = { decode, unpack, scalar };
