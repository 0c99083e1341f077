// What the user typed after the name of a command.
#pragma once

#include "base/text.h"
#include "base/vector.h"
#include "tenon.h"

typedef enum OptionFlag {
  OPTION_SIGNATURE = 1 << 0,
  OPTION_TAGS = 1 << 1,
  OPTION_THREADS = 1 << 2,
  OPTION_INPUT = 1 << 3,
  OPTION_OUTPUT_DIR = 1 << 4,
  OPTION_SHAPE = 1 << 5,
  OPTION_SECONDS = 1 << 6,
  OPTION_PROFILE = 1 << 7,
  OPTION_HELP = 1 << 8,
} OptionFlag;

typedef Vector(const char *) Words;

typedef struct Arguments {
  const char *model_path;
  TenonModelOptions model_options;
  const char *signature; // NULL unless given, like the folder.
  const char *output_folder;
  Words inputs;
  Words shapes;
  double seconds;
  bool wants_profile;
  bool wants_help;
} Arguments;

// `words[0]` is the command's name, and `accepted` is the set of its options.
Status arguments_parse(Arena *arena, unsigned accepted, int count, char **words,
                       Arguments *arguments);

void arguments_print_help(unsigned accepted);
