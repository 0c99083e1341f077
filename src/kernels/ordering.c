// Keys for ordering, and the selection of the best elements by them.
#include "kernels/ordering.h"

#include "kernels/reduce.h"

// Lines are read in blocks of this many elements. A block's extreme costs about as much as the keys
// of ten, so passing over blocks that cannot matter makes long lines several times faster.
enum { BLOCK = 128 };

// Flipping all bits of the keys makes the better element the higher, whichever is preferred.
static uint64_t flip_of(const Ranking *ranking) {
  return ranking->prefers_small ? KEY_HIGHEST : 0;
}

static const void *element_at(const Ranking *ranking, const void *line, size_t index) {
  return (const char *)line + index * ranking->stride * dtype_size(ranking->dtype);
}

static bool block_may_beat(const Ranking *ranking, const void *block, size_t count, uint64_t key) {
  ReduceRows *reduce =
      reduce_rows_find(ranking->prefers_small ? REDUCE_MIN : REDUCE_MAX, ranking->dtype);
  if (!reduce || ranking->stride != 1) {
    return true;
  }
  uint64_t flip = flip_of(ranking);
  max_align_t extreme;
  reduce(&extreme, block, 1, count, count);
  // A NaN hides what else the block holds.
  uint64_t extreme_key = 0;
  ordering_keys(ranking->dtype, &extreme, 1, 1, KEY_HIGHEST ^ flip, &extreme_key);
  return (extreme_key ^ flip) > key;
}

// Gives the keys, not yet flipped, of the block from `first` on, and their number. That is zero if
// there is a key `to_beat`, and none of them can.
static size_t read_block(const Ranking *ranking, const void *line, size_t first,
                         const uint64_t *to_beat, uint64_t *keys) {
  const void *block = first ? element_at(ranking, line, first) : line;
  size_t count = MIN(BLOCK, ranking->length - first);
  if (to_beat && !block_may_beat(ranking, block, count, *to_beat)) {
    return 0;
  }
  ordering_keys(ranking->dtype, block, count, ranking->stride, ranking->nan_key ^ flip_of(ranking),
                keys);
  return count;
}

size_t ranking_best(const Ranking *ranking, const void *line) {
  uint64_t flip = flip_of(ranking);
  uint64_t best_key = KEY_LOWEST;
  size_t best = 0;
  for (size_t first = 0; first < ranking->length; first += BLOCK) {
    uint64_t keys[BLOCK];
    size_t count = read_block(ranking, line, first, first ? &(uint64_t){best_key} : NULL, keys);
    if (count > 0) {
      size_t index = SIMD_SELECT(ordering_kernels)->find_highest(keys, count, flip);
      best = (keys[index] ^ flip) > best_key ? first + index : best;
      best_key = MAX(keys[index] ^ flip, best_key);
    }
  }
  return best;
}

static void merge(Ranked *target, const Ranked *left, const Ranked *middle, const Ranked *end) {
  const Ranked *right = middle;
  while (left < middle && right < end) {
    bool takes_right = right->key > left->key;
    *target++ = *(takes_right ? right : left);
    right += takes_right;
    left += !takes_right;
  }
  while (left < middle) {
    *target++ = *left++;
  }
  while (right < end) {
    *target++ = *right++;
  }
}

// Runs of one length can be merged from both ends at once: two chains of work instead of one, of
// which neither can run out of items.
static void merge_halves(Ranked *target, const Ranked *source, size_t half) {
  size_t left = 0;
  size_t right = half;
  size_t left_end = half;
  size_t right_end = 2 * half;
  for (size_t step = 0; step < half; step++) {
    bool takes_right = source[right].key > source[left].key;
    target[step] = source[takes_right ? right : left];
    right += takes_right;
    left += !takes_right;
    bool takes_left = source[right_end - 1].key > source[left_end - 1].key;
    target[2 * half - 1 - step] = source[(takes_left ? left_end : right_end) - 1];
    left_end -= takes_left;
    right_end -= !takes_left;
  }
}

// Candidates in one array, and another as large to merge them into.
typedef struct Candidates {
  Ranked *items;
  Ranked *spare;
  size_t count;
} Candidates;

static void candidates_exchange(Candidates *candidates) {
  Ranked *items = candidates->items;
  candidates->items = candidates->spare;
  candidates->spare = items;
}

// A merge sort, because it is stable and has no bad inputs.
static void candidates_sort(Candidates *candidates) {
  size_t count = candidates->count;
  const OrderingKernels *kernels = SIMD_SELECT(ordering_kernels);
  for (size_t first = 0; first < count; first += SHORT_RUN) {
    kernels->sort_short_run(candidates->spare + first, candidates->items + first,
                            MIN(SHORT_RUN, count - first));
  }
  candidates_exchange(candidates);
  for (size_t run = SHORT_RUN; run < count; run *= 2) {
    const Ranked *source = candidates->items;
    size_t first = 0;
    for (; first + 2 * run <= count; first += 2 * run) {
      merge_halves(candidates->spare + first, source + first, run);
    }
    merge(candidates->spare + first, source + first, source + MIN(first + run, count),
          source + count);
    candidates_exchange(candidates);
  }
}

static size_t candidate_capacity(const Ranking *ranking, size_t count) {
  return MIN(2 * count, ranking->length);
}

size_t ranking_room(const Ranking *ranking, size_t count) {
  return 2 * candidate_capacity(ranking, count);
}

// Gathers twice as many candidates as are wanted, drops the worse half, and from then on admits
// only what beats the last that stayed.
const Ranked *ranking_top(const Ranking *ranking, const void *line, size_t count, Ranked *room) {
  uint64_t flip = flip_of(ranking);
  size_t capacity = candidate_capacity(ranking, count);
  Candidates candidates = {.items = room, .spare = room + capacity};
  bool has_bar = false;
  uint64_t bar = 0;
  for (size_t first = 0; first < ranking->length; first += BLOCK) {
    uint64_t keys[BLOCK];
    size_t key_count = read_block(ranking, line, first, has_bar ? &(uint64_t){bar} : NULL, keys);
    for (size_t i = 0; i < key_count; i++) {
      if (has_bar && (keys[i] ^ flip) <= bar) {
        continue;
      }
      if (candidates.count == capacity) {
        candidates_sort(&candidates);
        candidates.count = count;
        bar = candidates.items[count - 1].key;
        has_bar = true;
      }
      candidates.items[candidates.count++] = (Ranked){keys[i] ^ flip, first + i};
    }
  }
  candidates_sort(&candidates);
  return candidates.items;
}

static bool is_worse(Ranked a, Ranked b) {
  return a.key < b.key || (a.key == b.key && a.index > b.index);
}

// Puts `item` in the heap's place `hole`, or as far below it as it belongs.
static void heap_sink(Ranked *heap, size_t count, size_t hole, Ranked item) {
  for (size_t child = 2 * hole + 1; child < count; child = 2 * hole + 1) {
    child += child + 1 < count && is_worse(heap[child + 1], heap[child]);
    if (is_worse(item, heap[child])) {
      break;
    }
    heap[hole] = heap[child];
    hole = child;
  }
  heap[hole] = item;
}

// The last item takes the place of the worst, and `item` rises from the end.
static void heap_replace_worst(Ranked *heap, size_t count, Ranked item) {
  size_t hole = count - 1;
  heap_sink(heap, hole, 0, heap[hole]);
  for (; hole > 0 && is_worse(item, heap[(hole - 1) / 2]); hole = (hole - 1) / 2) {
    heap[hole] = heap[(hole - 1) / 2];
  }
  heap[hole] = item;
}

// The heap is made of one element more than it keeps, and then loses its worst.
static void heap_offer(Ranked *heap, size_t count, Ranked item) {
  if (item.index <= count) {
    heap[item.index] = item;
  }
  if (item.index == count) {
    for (size_t hole = (count + 1) / 2; hole-- > 0;) {
      heap_sink(heap, count + 1, hole, heap[hole]);
    }
    heap_sink(heap, count, 0, heap[count]);
  } else if (item.index > count && item.key > heap->key) {
    heap_replace_worst(heap, count, item);
  }
}

const Ranked *ranking_top_as_heap(const Ranking *ranking, const void *line, size_t count,
                                  Ranked *room) {
  if (count == ranking->length) {
    return ranking_top(ranking, line, count, room);
  }
  for (size_t first = 0; first < ranking->length; first += BLOCK) {
    uint64_t keys[BLOCK];
    size_t key_count = read_block(ranking, line, first, first > count ? &room->key : NULL, keys);
    for (size_t i = 0; i < key_count; i++) {
      heap_offer(room, count, (Ranked){keys[i] ^ flip_of(ranking), first + i});
    }
  }
  return room;
}

// Keeps the items whose keys have the same byte at `shift` as the one that has `*better` others
// before it, counts that among those kept, and gives their number.
static size_t narrow_by_byte(Ranked *items, size_t count, int shift, size_t *better) {
  size_t sizes[UINT8_MAX + 1] = {0};
  for (size_t i = 0; i < count; i++) {
    sizes[(uint8_t)(items[i].key >> shift)]++;
  }
  uint8_t byte = UINT8_MAX;
  while (*better >= sizes[byte]) {
    *better -= sizes[byte--];
  }
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    Ranked item = items[i];
    items[kept] = item;
    kept += (uint8_t)(item.key >> shift) == byte;
  }
  return kept;
}

// A radix selection takes linear time, and pays once the line is long and the room holds all of it.
const Ranked *ranking_last_of_top(const Ranking *ranking, const void *line, size_t count,
                                  Ranked *room) {
  size_t left = ranking->length;
  if (left < BLOCK || ranking_room(ranking, count) < left) {
    return ranking_top(ranking, line, count, room) + count - 1;
  }
  for (size_t first = 0; first < left; first += BLOCK) {
    uint64_t keys[BLOCK];
    size_t key_count = read_block(ranking, line, first, NULL, keys);
    for (size_t i = 0; i < key_count; i++) {
      room[first + i] = (Ranked){keys[i] ^ flip_of(ranking), first + i};
    }
  }
  size_t better = count - 1;
  for (int shift = 56; shift >= 0 && left > 1; shift -= 8) {
    left = narrow_by_byte(room, left, shift, &better);
  }
  return room;
}
