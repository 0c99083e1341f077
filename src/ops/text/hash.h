// The hashes that models depend on. Trained weights are indexed by them, so each gives
// TensorFlow's bits.
#pragma once

#include "tensor/string.h"

// FarmHash's Fingerprint64.
uint64_t hash_fingerprint(Text text);
void hash_fingerprints(const String *strings, size_t count, uint64_t *hashes);

// TensorFlow's FingerprintCat64, which joins two fingerprints into one.
uint64_t hash_fingerprint_join(uint64_t first, uint64_t second);

// SipHash-2-4, which TensorFlow calls its strong keyed hash.
uint64_t hash_sip(const uint64_t key[2], Text text);

// MurmurHash64A with the seed of TensorFlow's Hash64.
uint64_t hash_murmur(Text text);
