// The lists of ops. Each is names with commas between, in which `*` and the like work as in a
// shell.
#include "runtime/fallback/policy.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

// The stateful ops that touch nothing but the session's own memory.
static const char harmless_ops[] =
    // Control flow. The functions that these call are checked in turn.
    "If, Case, While, StatefulPartitionedCall, XlaIf, XlaWhile, XlaCallModule, Assert,"
    "CheckNumerics, CheckNumericsV2, GuaranteeConst, DeepCopy, Empty, DeviceIndex, Timestamp,"
    // Variables.
    "VarHandleOp, VarIsInitializedOp, VariableShape, ReadVariableOp, AssignVariableOp,"
    "AssignAddVariableOp, AssignSubVariableOp, DestroyResourceOp, DisableCopyOnRead,"
    "ResourceApply*, ResourceSparseApply*, ResourceGather*, ResourceScatter*, ResourceCountUpTo,"
    "ResourceStridedSliceAssign, ResourceAccumulator*, ResourceConditionalAccumulator, MutexV2,"
    "MutexLock, ConsumeMutexLock,"
    // Containers.
    "HashTableV2, Mutable*HashTable*, Anonymous*HashTable*, LookupTable*, InitializeTableV2,"
    "InitializeTableFromDataset, TensorArray*, Stack*V2, *QueueV2, Queue*V2, Stage*, Unstage,"
    "MapClear, MapIncompleteSize, MapPeek, MapSize, MapStage, MapUnstage*, OrderedMap*,"
    "Add*SparseToTensorsMap, TakeManySparseFromTensorsMap, BoostedTrees*, IsBoostedTrees*,"
    // Random numbers.
    "Random*, *TruncatedNormal, Multinomial, Stateful*Normal*, StatefulUniform*,"
    "StatefulRandomBinomial, StatelessRandomGetAlg, RngSkip, RngReadAndSkip, NonDeterministicInts,"
    "SampleDistortedBoundingBox*, AllCandidateSampler, *UniformCandidateSampler,"
    "LearnedUnigramCandidateSampler, ThreadUnsafeUnigramCandidateSampler,"
    // Datasets and iterators.
    "TensorDataset, TensorSliceDataset, SparseTensorSliceDataset, ListDataset, RangeDataset,"
    "GeneratorDataset, Shuffle*Dataset*, GlobalShuffleDataset, *GroupByReducerDataset,"
    "ReduceDataset, DatasetToSingleElement, Iterator, IteratorV2, OneShotIterator, MakeIterator,"
    "AnonymousIterator*, IteratorGet*, IteratorToStringHandle, IteratorFromStringHandle*,"
    "DeleteIterator, *SeedGenerator, *MemoryCache, DummyIterationCounter";

// The ops that TensorFlow calls stateless although they use files or the network, run code that
// cannot be checked, or end the process. Those that start with '_' are its internal ones.
static const char harmful_stateless_ops[] =
    "ReadFile, MatchingFiles, ImmutableConst, GenerateVocabRemapping, InitializeTableFromTextFile,"
    "DecodeProtoV2, EncodeProto,"
    "CacheDataset, Snapshot?*, RegisterDataset*, DatasetFromGraph, DebugIdentity, DebugNanCount,"
    "DebugNumericSummary, PyFuncStateless, XlaCustomCall*, MlirPassthroughOp, Abort, _*";

static bool is_listed(const char *list, const char *op_name) {
  for (Text rest = text_from(list ? list : ""); rest.size > 0;) {
    Text item = text_trim(text_split(&rest, ','));
    char pattern[128];
    snprintf(pattern, sizeof pattern, "%.*s", TEXT_ARGUMENTS(item));
    if (fnmatch(pattern, op_name, 0) == 0) {
      return true;
    }
  }
  return false;
}

static const char *forced_ops(void) {
  return secure_getenv("TENON_FALLBACK_FORCE");
}

bool policy_forces_any(void) {
  const char *list = forced_ops();
  return list && *list;
}

bool policy_forces(const char *op_name) {
  return is_listed(forced_ops(), op_name);
}

Status policy_admit(const char *op_name, bool is_stateful) {
  bool is_harmless =
      is_stateful ? is_listed(harmless_ops, op_name) : !is_listed(harmful_stateless_ops, op_name);
  if (is_harmless || is_listed(secure_getenv("TENON_FALLBACK_ALLOW"), op_name)) {
    return OK;
  }
  return status_new(STATUS_PERMISSION_DENIED,
                    "%s would run in TensorFlow, where it may reach outside the model; if you "
                    "trust the model, add it to TENON_FALLBACK_ALLOW",
                    op_name);
}
