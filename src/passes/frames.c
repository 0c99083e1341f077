// Finding frames, and ordering the units within each.
#include "passes/frames.h"

enum { DEEPEST_FRAME = 200 };

static Role role_of(const Op *op) {
  static const char *const names[] = {
      [ROLE_SWITCH] = "Switch",
      [ROLE_MERGE] = "Merge",
      [ROLE_ENTER] = "Enter",
      [ROLE_EXIT] = "Exit",
      [ROLE_NEXT_ITERATION] = "NextIteration",
      [ROLE_LOOP_CONDITION] = "LoopCond",
      [ROLE_CONTROL_TRIGGER] = "ControlTrigger",
  };
  Text name = text_from(op->name);
  text_consume(&name, "Ref");
  for (Role role = ROLE_SWITCH; op->record && role < COUNT_OF(names); role++) {
    if (text_is(name, names[role])) {
      return role;
    }
  }
  return ROLE_ORDINARY;
}

bool value_has_role(const Value *value, Role role) {
  return value->op && role_of(value->op) == role;
}

bool unit_is_loop_switch(const Unit *unit) {
  return unit->role == ROLE_SWITCH && unit->frame->unit &&
         value_has_role(op_operand(unit->op, 1), ROLE_LOOP_CONDITION);
}

typedef struct Finder {
  Arena *arena;
  Frame *outermost;
  Vector(Frame *) frames;
} Finder;

// `producer` is NULL for an argument of the region.
static Status add_input(Finder *finder, Unit *unit, const Op *producer) {
  Unit *input = producer ? unit_of(producer) : NULL;
  if (producer && (!input || input->role == ROLE_NEXT_ITERATION)) {
    return status_invalid("only a Merge can follow the NextIteration '%s'", producer->location);
  }
  if (input && input->role == ROLE_EXIT) {
    input = input->frame->unit;
  }
  Frame *frame = input ? input->frame : finder->outermost;
  if (unit->frame && unit->frame != frame) {
    return status_invalid("the inputs come from different loops");
  }
  unit->frame = frame;
  if (input) {
    vector_push(finder->arena, &unit->inputs, input);
  }
  return OK;
}

static Status find_inner_frame(Finder *finder, const Unit *enter, Frame **inner) {
  Frame *outer = enter->frame;
  Text name = attrs_get(enter->op->attrs, "frame_name")->string;
  *inner = map_find(&outer->inner_frames, name);
  if (*inner) {
    return OK;
  }
  if (outer->depth == DEEPEST_FRAME) {
    return status_invalid("loops are nested past the limit of %d", DEEPEST_FRAME);
  }
  *inner = arena_new(finder->arena, Frame);
  Unit *loop = arena_new(finder->arena, Unit);
  if (!*inner || !loop) {
    return status_out_of_memory();
  }
  *loop = (Unit){.role = ROLE_LOOP, .op = enter->op, .frame = outer, .loop = *inner};
  **inner = (Frame){.unit = loop, .depth = outer->depth + 1};
  map_put(finder->arena, &outer->inner_frames, name, *inner);
  vector_push(finder->arena, &outer->units, loop);
  vector_push(finder->arena, &finder->frames, *inner);
  return OK;
}

// What an Enter waits for, its whole loop waits for.
static Status move_into_loop(Finder *finder, Unit *enter) {
  Frame *inner = NULL;
  TRY(find_inner_frame(finder, enter, &inner));
  for (size_t i = 0; i < enter->inputs.count; i++) {
    vector_push(finder->arena, &inner->unit->inputs, enter->inputs.items[i]);
  }
  enter->inputs.count = 0;
  enter->frame = inner;
  vector_push(finder->arena, &inner->enters, enter);
  return OK;
}

static Status note_role(Finder *finder, Unit *unit) {
  if (unit->role == ROLE_ENTER) {
    return move_into_loop(finder, unit);
  }
  bool needs_loop = unit->role == ROLE_EXIT || unit->role == ROLE_NEXT_ITERATION;
  if (needs_loop && !unit->frame->unit) {
    return status_invalid("the op stands outside any loop");
  }
  if (unit->role == ROLE_EXIT) {
    vector_push(finder->arena, &unit->frame->exits, unit);
  } else if (unit->role == ROLE_LOOP_CONDITION) {
    if (unit->frame->condition && unit->frame->unit) {
      return status_invalid("the loop has more than one condition");
    }
    unit->frame->condition = unit;
  }
  return OK;
}

static Status add_unit(Finder *finder, Op *op) {
  Unit *unit = arena_new(finder->arena, Unit);
  if (!unit) {
    return status_out_of_memory();
  }
  *unit = (Unit){.role = role_of(op), .op = op};
  for (int i = 0; i < op->operand_count; i++) {
    const Value *operand = op_operand(op, i);
    if (unit->role != ROLE_MERGE || !value_has_role(operand, ROLE_NEXT_ITERATION)) {
      TRY(add_input(finder, unit, operand->op));
    }
  }
  for (int i = 0; i < op->awaited_count; i++) {
    TRY(add_input(finder, unit, op->awaited[i]));
  }
  unit->frame = unit->frame ? unit->frame : finder->outermost;
  if (op == op->parent->last && unit->frame != finder->outermost) {
    return status_invalid("a value inside a loop cannot be fetched");
  }
  TRY(note_role(finder, unit));
  op->note.pointer = unit;
  vector_push(finder->arena, &unit->frame->units, unit);
  return arena_status(finder->arena);
}

// A loop's inputs may stand after its first op, so this is a depth-first search.
static Status order_units(Arena *arena, Frame *frame) {
  Units ordered = {0};
  Units path = {0};
  for (size_t i = 0; i < frame->units.count; i++) {
    if (!frame->units.items[i]->is_ordered) {
      vector_push(arena, &path, frame->units.items[i]);
    }
    while (path.count > 0 && !arena->exhausted) {
      Unit *unit = path.items[path.count - 1];
      if (unit->visited_inputs == unit->inputs.count) {
        unit->is_ordered = true;
        vector_push(arena, &ordered, unit);
        path.count--;
        continue;
      }
      Unit *input = unit->inputs.items[unit->visited_inputs++];
      if (!input->is_ordered && input->visited_inputs > 0) {
        return status_invalid("the loop of node '%s' waits for its own results",
                              unit->op->location);
      }
      if (!input->is_ordered) {
        vector_push(arena, &path, input);
      }
    }
  }
  frame->units = ordered;
  return arena_status(arena);
}

static void mark_operands_used_by_body(const Op *op) {
  for (int i = 0; i < op->operand_count; i++) {
    Op *producer = op_operand(op, i)->op;
    Unit *input = producer ? unit_of(producer) : NULL;
    if (input) {
      (input->role == ROLE_EXIT ? input->frame->unit : input)->is_used_by_body = true;
    }
  }
}

static void find_body(const Frame *frame) {
  for (size_t i = 0; i < frame->units.count; i++) {
    Unit *unit = frame->units.items[i];
    unit->is_in_body = unit_is_loop_switch(unit) || unit->role == ROLE_NEXT_ITERATION;
    for (size_t j = 0; j < unit->inputs.count; j++) {
      unit->is_in_body |= unit->inputs.items[j]->is_in_body;
    }
  }
  for (size_t i = frame->units.count; i > 0; i--) {
    const Unit *unit = frame->units.items[i - 1];
    if ((!unit->is_in_body && !unit->is_used_by_body) || unit->role == ROLE_ENTER) {
      continue;
    }
    if (unit_is_loop_switch(unit)) {
      // The body needs what is switched, and not the condition.
      Op data_only = {.operands = unit->op->operands, .operand_count = 1};
      mark_operands_used_by_body(&data_only);
    } else if (unit->role != ROLE_LOOP) {
      mark_operands_used_by_body(unit->op);
    }
    for (size_t j = 0; unit->role == ROLE_LOOP && j < unit->loop->enters.count; j++) {
      mark_operands_used_by_body(unit->loop->enters.items[j]->op);
    }
  }
}

Status frames_find(Region *region, Arena *arena, Frame **outermost) {
  Finder finder = {.arena = arena};
  *outermost = arena_new(arena, Frame);
  if (!*outermost || !vector_push(arena, &finder.frames, *outermost)) {
    return status_out_of_memory();
  }
  finder.outermost = *outermost;
  FOR_EACH_OP (op, region) {
    op->note.pointer = NULL;
  }
  FOR_EACH_OP (op, region) {
    TRY(status_at_node(add_unit(&finder, op), op->location, op->name));
  }
  for (size_t i = 0; i < finder.frames.count; i++) {
    TRY(order_units(arena, finder.frames.items[i]));
    if (i > 0) {
      find_body(finder.frames.items[i]);
    }
  }
  return OK;
}
