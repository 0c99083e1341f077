// Reads the digits that stand side by side in a text file, with the network that train.py made.
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tenon.h"

enum {
  SIDE = 12,
  PITCH = SIDE + 1, // A space follows each picture.
  MAX_PICTURES = 16,
  DIGIT_COUNT = 10,
  TIMED_CALLS = 1000,
};

typedef struct Pictures {
  int count;
  float pixels[MAX_PICTURES][SIDE][SIDE];
} Pictures;

static void require_ok(TenonStatus *status) {
  if (status) {
    errx(EXIT_FAILURE, "%s", tenon_status_message(status));
  }
}

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

// Ink is '#'. The lines are printed as they are read.
static void read_pictures(const char *path, Pictures *pictures) {
  FILE *file = fopen(path, "r");
  if (!file) {
    err(EXIT_FAILURE, "%s", path);
  }
  char line[MAX_PICTURES * PITCH + 2];
  for (int row = 0; row < SIDE && fgets(line, sizeof line, file); row++) {
    int length = (int)strcspn(line, "\r\n");
    if (length > MAX_PICTURES * PITCH) {
      errx(EXIT_FAILURE, "%s has more than %d pictures", path, MAX_PICTURES);
    }
    printf("%.*s\n", length, line);
    for (int column = 0; column < length; column++) {
      int picture = column / PITCH;
      if (line[column] == '#' && column % PITCH < SIDE) {
        pictures->pixels[picture][row][column % PITCH] = 1;
        pictures->count = picture < pictures->count ? pictures->count : picture + 1;
      }
    }
  }
  fclose(file);
}

// The one output holds, for each picture, the probability of each digit.
static TenonOutputs *classify(TenonModel *model, const Pictures *pictures, int count) {
  const int64_t dims[] = {count, SIDE, SIDE, 1};
  TenonTensor input = {"picture", TENON_FLOAT32, 4, dims, pictures->pixels};
  TenonOutputs *outputs = NULL;
  require_ok(tenon_model_run(model, "serving_default", &input, 1, &outputs));
  return outputs;
}

static void print_best_guess(const float probabilities[DIGIT_COUNT]) {
  int best = 0;
  for (int digit = 1; digit < DIGIT_COUNT; digit++) {
    if (probabilities[digit] > probabilities[best]) {
      best = digit;
    }
  }
  printf("  %d (%3.0f%%)   ", best, 100 * probabilities[best]);
}

int main(int argument_count, char **arguments) {
  if (argument_count != 3) {
    errx(EXIT_FAILURE, "usage: read_digits MODEL PICTURES");
  }
  Pictures pictures = {0};
  read_pictures(arguments[2], &pictures);

  double start = microseconds();
  TenonModel *model = NULL;
  require_ok(tenon_model_load(arguments[1], NULL, &model));
  TenonOutputs *outputs = classify(model, &pictures, pictures.count);
  double first_answer = microseconds() - start;

  const float(*probabilities)[DIGIT_COUNT] = outputs->tensors[0].data;
  for (int i = 0; i < pictures.count; i++) {
    print_best_guess(probabilities[i]);
  }
  tenon_outputs_free(outputs);

  start = microseconds();
  for (int call = 0; call < TIMED_CALLS; call++) {
    tenon_outputs_free(classify(model, &pictures, 1));
  }
  printf("\n\nLoading and answering took %.1f ms. One more picture takes %.1f microseconds.\n",
         first_answer / 1e3, (microseconds() - start) / TIMED_CALLS);
  tenon_model_free(model);
  return EXIT_SUCCESS;
}
