// FarmHash, SipHash and MurmurHash. All three read their input as little-endian words.
#include "ops/text/hash.h"

#include <string.h>

static const uint64_t farm_prime0 = 0xc3a5c85c97cb3127;
static const uint64_t farm_prime1 = 0xb492b66fbe98f273;
static const uint64_t farm_prime2 = 0x9ae16a3b2f90404f;
static const uint64_t murmur_multiplier = 0xc6a4a7935bd1e995;

// Up to eight bytes.
static ALWAYS_INLINE uint64_t load(const char *bytes, size_t size) {
  uint64_t word = 0;
  memcpy(&word, bytes, size);
  return word;
}

static uint64_t word_at(const char *bytes) {
  return load(bytes, 8);
}

static uint64_t rotate_right(uint64_t word, int bits) {
  return (word >> bits) | (word << (64 - bits));
}

static uint64_t rotate_left(uint64_t word, int bits) {
  return rotate_right(word, 64 - bits);
}

static uint64_t fold(uint64_t word) {
  return word ^ (word >> 47);
}

static uint64_t mix_pair(uint64_t first, uint64_t second, uint64_t multiplier) {
  uint64_t mixed = fold((first ^ second) * multiplier);
  return fold((second ^ mixed) * multiplier) * multiplier;
}

static ALWAYS_INLINE uint64_t fingerprint_up_to_16(const char *bytes, size_t size) {
  uint64_t multiplier = farm_prime2 + size * 2;
  if (size >= 8) {
    uint64_t head = word_at(bytes) + farm_prime2;
    uint64_t tail = word_at(bytes + size - 8);
    return mix_pair(rotate_right(tail, 37) * multiplier + head,
                    (rotate_right(head, 25) + tail) * multiplier, multiplier);
  }
  if (size >= 4) {
    return mix_pair(size + (load(bytes, 4) << 3), load(bytes + size - 4, 4), multiplier);
  }
  if (size == 0) {
    return farm_prime2;
  }
  uint64_t front = load(bytes, 1) + (load(bytes + size / 2, 1) << 8);
  uint64_t back = size + (load(bytes + size - 1, 1) << 2);
  return fold(front * farm_prime2 ^ back * farm_prime0) * farm_prime2;
}

static uint64_t fingerprint_up_to_64(const char *bytes, size_t size) {
  const char *end = bytes + size;
  uint64_t multiplier = farm_prime2 + size * 2;
  uint64_t first = word_at(bytes) * (size <= 32 ? farm_prime1 : farm_prime2);
  uint64_t second = word_at(bytes + 8);
  uint64_t last = word_at(end - 8) * multiplier;
  uint64_t sum =
      rotate_right(first + second, 43) + rotate_right(last, 30) + word_at(end - 16) * farm_prime2;
  uint64_t outer = mix_pair(sum, first + rotate_right(second + farm_prime2, 18) + last, multiplier);
  if (size <= 32) {
    return outer;
  }
  uint64_t third = word_at(bytes + 16) * multiplier;
  uint64_t fourth = word_at(bytes + 24);
  uint64_t fifth = (sum + word_at(end - 32)) * multiplier;
  uint64_t sixth = (outer + word_at(end - 24)) * multiplier;
  return mix_pair(rotate_right(third + fourth, 43) + rotate_right(fifth, 30) + sixth,
                  third + rotate_right(fourth + first, 18) + fifth, multiplier);
}

typedef struct WordPair {
  uint64_t first;
  uint64_t second;
} WordPair;

typedef struct FarmState {
  uint64_t x;
  uint64_t y;
  uint64_t z;
  WordPair low;  // Of the first half of each block,
  WordPair high; // and of the second.
} FarmState;

static WordPair absorb_half_block(const char *bytes, uint64_t first, uint64_t second) {
  uint64_t last = word_at(bytes + 24);
  uint64_t start = first + word_at(bytes);
  uint64_t sum = start + word_at(bytes + 8) + word_at(bytes + 16);
  return (WordPair){sum + last,
                    rotate_right(second + start + last, 21) + rotate_right(sum, 44) + start};
}

static void absorb_block(FarmState *state, const char *bytes, uint64_t multiplier,
                         uint64_t weight) {
  uint64_t x = rotate_right(state->x + state->y + state->low.first + word_at(bytes + 8), 37);
  uint64_t y = rotate_right(state->y + state->low.second + word_at(bytes + 48), 42);
  uint64_t z = rotate_right(state->z + state->high.first, 33) * multiplier;
  x = (x * multiplier) ^ (state->high.second * weight);
  y = y * multiplier + state->low.first * weight + word_at(bytes + 40);
  state->low = absorb_half_block(bytes, state->low.second * multiplier, x + state->high.first);
  state->high = absorb_half_block(bytes + 32, z + state->high.second, y + word_at(bytes + 16));
  state->x = z;
  state->y = y;
  state->z = x;
}

static uint64_t fingerprint_blocks(const char *bytes, size_t size) {
  const uint64_t seed = 81;
  FarmState state = {.x = seed * farm_prime2 + word_at(bytes), .y = seed * farm_prime1 + 113};
  state.z = fold(state.y * farm_prime2 + 113) * farm_prime2;
  for (size_t offset = 0; offset + 64 < size; offset += 64) {
    absorb_block(&state, bytes + offset, farm_prime1, 1);
  }
  // The last block ends with the text, and so may overlap the one before.
  uint64_t multiplier = farm_prime1 + ((state.z & 0xff) << 1);
  state.high.first += (size - 1) % 64;
  state.low.first += state.high.first;
  state.high.first += state.low.first;
  absorb_block(&state, bytes + size - 64, multiplier, 9);
  uint64_t firsts = mix_pair(state.low.first, state.high.first, multiplier);
  uint64_t seconds = mix_pair(state.low.second, state.high.second, multiplier);
  return mix_pair(firsts + fold(state.y) * farm_prime0 + state.z, seconds + state.x, multiplier);
}

uint64_t hash_fingerprint(Text text) {
  if (text.size <= 16) {
    return fingerprint_up_to_16(text.data, text.size);
  }
  return text.size <= 64 ? fingerprint_up_to_64(text.data, text.size)
                         : fingerprint_blocks(text.data, text.size);
}

void hash_fingerprints(const String *strings, size_t count, uint64_t *hashes) {
  for (size_t i = 0; i < count; i++) {
    Text text = string_text(&strings[i]);
    hashes[i] =
        text.size <= 16 ? fingerprint_up_to_16(text.data, text.size) : hash_fingerprint(text);
  }
}

static uint64_t murmur_absorb(uint64_t hash, uint64_t word) {
  return (hash ^ (fold(word * murmur_multiplier) * murmur_multiplier)) * murmur_multiplier;
}

static uint64_t murmur_finish(uint64_t hash) {
  return fold(fold(hash) * murmur_multiplier);
}

uint64_t hash_fingerprint_join(uint64_t first, uint64_t second) {
  return murmur_finish(murmur_absorb(first ^ murmur_multiplier, second));
}

// The bytes after the last whole word.
static uint64_t remainder_of(Text text) {
  size_t size = text.size % 8;
  return size > 0 ? load(text.data + text.size - size, size) : 0;
}

uint64_t hash_murmur(Text text) {
  uint64_t hash = 0xdecafcaffe ^ (text.size * murmur_multiplier);
  for (size_t offset = 0; offset + 8 <= text.size; offset += 8) {
    hash = murmur_absorb(hash, word_at(text.data + offset));
  }
  if (text.size % 8 > 0) {
    hash = (hash ^ remainder_of(text)) * murmur_multiplier;
  }
  return murmur_finish(hash);
}

static void sip_rounds(uint64_t state[4], int count) {
  for (int round = 0; round < count; round++) {
    state[0] += state[1];
    state[2] += state[3];
    state[1] = rotate_left(state[1], 13) ^ state[0];
    state[3] = rotate_left(state[3], 16) ^ state[2];
    state[0] = rotate_left(state[0], 32) + state[3];
    state[2] += state[1];
    state[1] = rotate_left(state[1], 17) ^ state[2];
    state[3] = rotate_left(state[3], 21) ^ state[0];
    state[2] = rotate_left(state[2], 32);
  }
}

static void sip_absorb(uint64_t state[4], uint64_t word) {
  state[3] ^= word;
  sip_rounds(state, 2);
  state[0] ^= word;
}

uint64_t hash_sip(const uint64_t key[2], Text text) {
  uint64_t state[4] = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                       key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573};
  for (size_t offset = 0; offset + 8 <= text.size; offset += 8) {
    sip_absorb(state, word_at(text.data + offset));
  }
  sip_absorb(state, remainder_of(text) | ((uint64_t)text.size << 56));
  state[2] ^= 0xff;
  sip_rounds(state, 4);
  return state[0] ^ state[1] ^ state[2] ^ state[3];
}
