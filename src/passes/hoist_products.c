// Takes the input projection of a recurrent layer out of its loop.
//
// A loop that multiplies each element of a list, or each row that it scans, by the same weights
// reads all of those weights for every row. One product of all the elements, before the loop, reads
// them once.
#include "ops/control/control_flow.h"
#include "ops/control/counted_loop.h"
#include "passes/passes.h"

// The only op in the body that reads argument `index`, if the body gives that back unchanged and
// nothing else needs it.
static Op *sole_reader(const Op *loop, int index) {
  const Region *condition = loop->regions[LOOP_CONDITION];
  const Region *body = loop->regions[LOOP_BODY];
  const Value *argument = &body->arguments[index];
  if (loop->results[index].uses || condition->arguments[index].uses ||
      op_operand(body->last, index) != argument) {
    return NULL;
  }
  Op *reader = NULL;
  FOR_EACH_USE (use, argument) {
    if (use != &body->last->operands[index]) {
      if (reader) {
        return NULL;
      }
      reader = use->user;
    }
  }
  return reader;
}

// The product by constant weights that is all that happens to the item, or NULL.
static Op *product_of(const Value *item, const Shape *elements) {
  Op *product = value_sole_user(item);
  if (!product || !op_is(product, "MatMul") || !product->is_verified ||
      attrs_get(product->attrs, "transpose_a")->boolean ||
      attrs_get(product->attrs, "transpose_b")->boolean) {
    return NULL;
  }
  // The product must be certain to fit, since a loop that never runs would not have failed.
  const Tensor *weights = value_constant(op_operand(product, 1));
  bool fits = weights && elements->rank == 3 && elements->dims[2] == weights->shape.dims[0];
  return fits && weights->dtype == DTYPE_FLOAT32 ? product : NULL;
}

// The constant bias that is all that is added to the product, if any, goes with it.
static Op *bias_of(const Op *product) {
  Op *sum = value_sole_user(product->results);
  return op_is(sum, "BiasAdd") && sum->is_verified && value_constant(op_operand(sum, 1)) ? sum
                                                                                         : NULL;
}

static Value *build_products(Builder *outside, Value *elements, const Op *product) {
  outside->location = product->location;
  Value *weights = build_constant(outside, value_constant(op_operand(product, 1)));
  Value *products = build(outside, "BatchMatMulV2", VALUES(elements, weights), NO_ATTRS);
  const Op *bias = bias_of(product);
  if (!bias) {
    return products;
  }
  Value *terms = build_constant(outside, value_constant(op_operand(bias, 1)));
  return build(outside, "BiasAdd", VALUES(products, terms), NO_ATTRS);
}

// The item is the product already.
static Status drop_product(Op *product, Value *item) {
  Builder inside = builder_before(product, NULL);
  Op *bias = bias_of(product);
  if (bias) {
    builder_replace(&inside, bias, VALUES(product->results));
  }
  builder_replace(&inside, product, VALUES(item));
  return inside.status;
}

static Status hoist_from_scan(Op *scan, const ScanLayout *layout) {
  for (int i = layout->first_scanned; i < layout->count; i++) {
    Value *row = &scan->regions[0]->arguments[1 + i];
    Value *rows = op_operand(scan, RANGE_OPERAND_COUNT + i);
    Op *product = product_of(row, &rows->fact.shape);
    if (product) {
      Builder outside = builder_before(scan, NULL);
      Value *products = build_products(&outside, rows, product);
      TRY(outside.status);
      op_set_operand(scan, RANGE_OPERAND_COUNT + i, products);
      row->fact = product->results->fact;
      TRY(drop_product(product, row));
    }
  }
  return OK;
}

static Status hoist(Op *loop, int index, Op *get_item, Op *product) {
  Builder outside = builder_before(loop, NULL);
  Value *products = build_products(&outside, op_operand(op_operand(loop, index)->op, 0), product);
  Value *list = build(&outside, "TensorListFromTensor",
                      VALUES(products, build_scalar(&outside, DTYPE_INT32, -1)), NO_ATTRS);
  TRY(outside.status);
  op_set_operand(loop, index, list);

  Builder inside = builder_before(get_item, NULL);
  Value *any_shape = build_scalar(&inside, DTYPE_INT32, -1);
  TRY(inside.status);
  op_set_operand(get_item, 2, any_shape);
  return drop_product(product, get_item->results);
}

Status pass_hoist_products(Region *region, const PassContext *context) {
  (void)context;
  FOR_EACH_OP (op, region) {
    const ScanLayout *layout = op->region_count > 0 ? scan_layout_find(op->attrs) : NULL;
    TRY(layout ? hoist_from_scan(op, layout) : OK);
    bool has_body = op_is_while(op) && op->region_count > 0;
    for (int i = 0; has_body && i < op->operand_count; i++) {
      const Op *list = op_operand(op, i)->op;
      if (!op_is(list, "TensorListFromTensor") || !list->is_verified) {
        continue;
      }
      Op *reader = sole_reader(op, i);
      Op *product = op_is(reader, "TensorListGetItem")
                        ? product_of(reader->results, &op_operand(list, 0)->fact.shape)
                        : NULL;
      if (product) {
        TRY(hoist(op, i, reader, product));
      }
    }
  }
  return OK;
}
