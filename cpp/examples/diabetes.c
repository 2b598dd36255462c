/* Run as: diabetes_c < python/beamstep/datasets/diabetes.csv */
#include <beamstep/beamstep.h>
#include <stdio.h>
#include <stdlib.h>

enum { rows = 442, columns = 10 };

static void check(beamstep_status status, const beamstep_error* error) {
  if (status == BEAMSTEP_OK) return;
  fprintf(stderr, "%s\n", error->message);
  exit(1);
}

static void print_model(const char* label, const beamstep_model* model) {
  printf("%s: AIC %.6f, terms", label, model->aic);
  for (int i = 0; i < model->terms.count; ++i) printf(" %d", model->terms.values[i]);
  printf("\n");
}

static void analyse(const beamstep_data* data) {
  beamstep_error error;
  beamstep_result* result;

  beamstep_multipath_options options = beamstep_multipath_defaults();
  options.seed = 1;
  const beamstep_control control = {.threads = 2};
  check(beamstep_multipath(data, &options, &control, &result, &error), &error);
  printf("stability:");
  for (int term = 0; term < result->term_count; ++term) printf(" %.6f", result->stability[term]);
  printf("\n");
  for (int i = 0; i < result->plausible_count; ++i) print_model("plausible", &result->plausible[i]);

  double means[rows];
  check(beamstep_predict(result->plausible, result->plausible_weights, result->plausible_count,
                         data->x, NULL, means, rows, &error),
        &error);
  printf("first prediction: %.6f\n", means[0]);
  beamstep_free_result(result);

  beamstep_beam_options beam = beamstep_beam_defaults();
  beam.width = 1;
  beam.max_size = 5;
  check(beamstep_beam(data, &beam, NULL, &result, &error), &error);
  print_model("stepwise", &result->models[result->model_count - 1]);
  beamstep_free_result(result);

  beamstep_best_subset_options exact = beamstep_best_subset_defaults();
  exact.max_size = 5;
  check(beamstep_best_subset(data, &exact, NULL, &result, &error), &error);
  print_model("best subset", &result->models[result->model_count - 1]);
  beamstep_free_result(result);
}

int main(void) {
  static double x[rows * columns];
  static double y[rows];
  int complete = scanf("%*s") == 0; /* skips the header */
  for (int row = 0; row < rows; ++row) {
    for (int j = 0; j < columns; ++j) complete &= scanf("%lf,", &x[row * columns + j]) == 1;
    complete &= scanf("%lf", &y[row]) == 1;
  }
  if (!complete) {
    fprintf(stderr, "expected the diabetes table on standard input\n");
    return 1;
  }

  const beamstep_data data = {
      .family = BEAMSTEP_GAUSSIAN,
      .x = {.values = x,
            .rows = rows,
            .columns = columns,
            .row_stride = columns,
            .column_stride = 1},
      .y = y,
  };
  analyse(&data);
  return 0;
}
