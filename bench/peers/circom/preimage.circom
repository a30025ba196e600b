pragma circom 2.0.0;

include "circomlib/circuits/bitify.circom";
include "circomlib/circuits/sha256/sha256.circom";

// A private message hashes to a public digest.
template Preimage(length) {
    signal input message[length];
    // A digest does not fit in one field element, so it is public as two big-endian halves.
    signal output digest[2];

    // Sha256 trusts that its inputs are bits, and Num2Bits enforces it.
    component hash = Sha256(8 * length);
    component bytes[length];
    for (var byte = 0; byte < length; byte++) {
        bytes[byte] = Num2Bits(8);
        bytes[byte].in <== message[byte];
        for (var bit = 0; bit < 8; bit++) {
            hash.in[8 * byte + bit] <== bytes[byte].out[7 - bit];
        }
    }

    for (var half = 0; half < 2; half++) {
        var packed = 0;
        for (var bit = 0; bit < 128; bit++) {
            packed = 2 * packed + hash.out[128 * half + bit];
        }
        digest[half] <== packed;
    }
}
