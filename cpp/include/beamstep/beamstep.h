/* beamstep's C interface: selection, the beam, best subset, fits and predictions.
 *
 * Ownership: the caller owns all that it passes in, and the library keeps no pointer past the call.
 * The library owns a beamstep_result and all that it points to, until beamstep_free_result.
 * No function throws, prints or keeps state, so any may be called from several threads at once.
 * Rows, columns and terms are numbered from 0. The C++ headers say more about each field. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "beamstep/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum beamstep_status {
  BEAMSTEP_OK,
  BEAMSTEP_INVALID_ARGUMENT, /* bad input, or a request past the memory limit */
  BEAMSTEP_CANCELLED,
  BEAMSTEP_OUT_OF_MEMORY,
  BEAMSTEP_FAILED /* anything else */
} beamstep_status;

/* Fields that take these are ints, which have one size in every language. */
enum beamstep_family {
  BEAMSTEP_GAUSSIAN,
  BEAMSTEP_BINOMIAL,
  BEAMSTEP_POISSON,
  BEAMSTEP_NEGATIVE_BINOMIAL,
  BEAMSTEP_MULTINOMIAL,
  BEAMSTEP_COX,
  BEAMSTEP_GAMMA,
  BEAMSTEP_TWEEDIE,
  BEAMSTEP_ORDINAL
};
enum beamstep_criterion {
  BEAMSTEP_AIC,
  BEAMSTEP_AICC,
  BEAMSTEP_BIC,
  BEAMSTEP_EBIC,
  BEAMSTEP_EBICC
};
/* See WeightType in data.hpp. */
enum beamstep_weight_type {
  BEAMSTEP_UNSTATED_WEIGHTS,
  BEAMSTEP_FREQUENCY_WEIGHTS,
  BEAMSTEP_SAMPLING_WEIGHTS,
  BEAMSTEP_PRECISION_WEIGHTS,
  BEAMSTEP_LIKELIHOOD_WEIGHTS
};
enum beamstep_separation { BEAMSTEP_KEEP_SEPARATED, BEAMSTEP_EXCLUDE_SEPARATED };
enum beamstep_resampling { BEAMSTEP_BOOTSTRAP, BEAMSTEP_SUBSAMPLE, BEAMSTEP_COMPLEMENTARY_PAIRS };
enum beamstep_stop_reason {
  BEAMSTEP_SIZE_REACHED,
  BEAMSTEP_NO_IMPROVEMENT,
  BEAMSTEP_NO_TERMS_LEFT,
  BEAMSTEP_PERFECT_FIT,
  BEAMSTEP_EXHAUSTED, /* best subset: proven optimal */
  BEAMSTEP_TIME_LIMIT,
  BEAMSTEP_WORK_LIMIT, /* select: not proven complete */
  BEAMSTEP_MODEL_LIMIT
};

/* Leaves an option unset, where its comment allows that. */
enum { BEAMSTEP_NONE = -1 };

/* The cause of a failure, or "" after a success. Every function accepts NULL for it. */
typedef struct beamstep_error {
  char message[512];
} beamstep_error;

/* Entry (i, j) is values[i * row_stride + j * column_stride]. */
typedef struct beamstep_matrix {
  const double* values;
  ptrdiff_t rows, columns, row_stride, column_stride;
} beamstep_matrix;

/* All zeros is the empty list. */
typedef struct beamstep_integers {
  const int* values;
  int count;
} beamstep_integers;

/* Start from all zeros. Each vector has x.rows values, or is NULL where it is not given. */
typedef struct beamstep_data {
  int family;
  beamstep_matrix x;
  const double* y;     /* binomial: 0 or 1. multinomial, ordinal: 0, 1, ... cox: the time */
  const double* event; /* cox only: 1 for an event, 0 for a censored time */
  const double* weights;
  const double* offset;
  beamstep_integers term_of_column; /* empty: each column is a term */
  beamstep_integers forced, excluded;
  beamstep_integers prerequisites; /* term, part, term, part, ...: a term enters after its part */
  beamstep_integers requirements;  /* the same, but the two may also enter in one move */
  /* group, term, group, term, ...: a model holds at most one of the terms that share a group */
  beamstep_integers never_together;
  const double* costs; /* NULL, or one for each term. A model's sum to at most the budget */
  int cost_count;
  double budget;
  beamstep_integers signs; /* column, sign, column, sign, ...: each sign is +1 or -1 */
  int weight_type;
  beamstep_integers clusters; /* a label for each row: rows that share one may be dependent */
  /* 1 is the plain likelihood. 0 allows for sampling weights, clusters and overdispersed counts. */
  double dispersion;
  const double* start;  /* cox only: a row is at risk from just after this until y */
  const double* strata; /* cox only: rows with equal labels share a baseline hazard */
  double power;         /* tweedie only. 0 means 1.5 */
} beamstep_data;

/* How a call runs. NULL or all zeros means one thread, no callback and 4 GiB. */
typedef struct beamstep_control {
  int threads; /* BEAMSTEP_NONE: no limit but the number of cores */
  /* Runs on the calling thread about every 50 ms. Return 0 to cancel. It must not longjmp. */
  int (*progress)(double fraction_done, void* context);
  void* context;
  size_t memory_limit; /* bytes */
} beamstep_control;

typedef struct beamstep_scoring {
  int criterion;
  double ebic_gamma;
  int separation;
} beamstep_scoring;

typedef struct beamstep_multipath_options {
  int K; /* BEAMSTEP_NONE: 10, or more where the data clearly ask for it */
  double eps, delta;
  int L; /* BEAMSTEP_NONE: no cap */
  beamstep_scoring scoring;
  int resampling, B;
  double resample_fraction; /* BEAMSTEP_NONE: 0.8 for the bootstrap, else 0.5 */
  uint64_t seed;
  beamstep_integers strata, clusters; /* a label for each row, or empty */
  ptrdiff_t block_length;             /* 0: no blocks */
  double Delta, tau;
} beamstep_multipath_options;

typedef struct beamstep_select_options {
  beamstep_multipath_options multipath;
  int max_models;
  double effort; /* of the proof: 1 is about a second */
} beamstep_select_options;

typedef struct beamstep_beam_options {
  int width;
  int max_size; /* BEAMSTEP_NONE: min(candidate terms, 50) */
  beamstep_scoring scoring;
} beamstep_beam_options;

typedef struct beamstep_best_subset_options {
  int max_size; /* BEAMSTEP_NONE: every size */
  int n_best;
  double time_limit; /* seconds, or BEAMSTEP_NONE */
  beamstep_scoring scoring;
} beamstep_best_subset_options;

typedef struct beamstep_model {
  int family;
  beamstep_integers terms; /* ascending, without the forced terms */
  int parameters;
  double log_likelihood, deviance, score, aic, bic;
  int perfect; /* an exact gaussian fit, or complete separation */
  beamstep_integers columns;
  int predictors; /* classes - 1 for multinomial and ordinal, otherwise 1 */
  /* Row-major (1 + columns) x predictors, the intercept first. NULL in a multi-path forest. */
  const double* coefficients;
  int unbounded; /* some coefficient has no finite optimum */
  const double*
      shrunk; /* then the coefficients that predict, under a weak prior. Otherwise NULL. */
} beamstep_model;

/* Terms of which at least one is needed. */
typedef struct beamstep_group {
  beamstep_integers terms;
  double weight;
} beamstep_group;

/* Fields that do not belong to the call are zero. */
typedef struct beamstep_result {
  const beamstep_model* models; /* by size, then by score */
  int model_count;
  int stop_reason;
  int64_t rejected;

  /* beamstep_multipath and beamstep_select */
  const double* stability; /* by term */
  const double* stability_error;
  int term_count;
  int successful_draws, requested_draws;
  const beamstep_model* plausible; /* best first, with coefficients; there may be none */
  const double* plausible_weights;
  int plausible_count;

  /* beamstep_fit */
  const double* covariance;    /* of the coefficients, row-major */
  beamstep_integers aliased;   /* columns of x */
  beamstep_integers unbounded; /* positions in the coefficients */
  double dispersion;
  double robust_units; /* 0, or the clusters or rows behind a sandwich covariance */

  /* beamstep_select */
  int complete; /* it is proven that no model within Delta is missing from `plausible` */
  const beamstep_group* groups;
  int group_count;

  /* Searches: what the scores were corrected by. See DesignEffects in data.hpp. */
  double design_effect;
  const double* term_effects; /* by term, or NULL if all equal design_effect */

  /* beamstep_best_subset: no model scores lower. It is the best score if the search finished, and
   * minus infinity if time ran out before there was a bound. */
  double score_bound;
} beamstep_result;

BEAMSTEP_API beamstep_select_options beamstep_select_defaults(void);
BEAMSTEP_API beamstep_multipath_options beamstep_multipath_defaults(void);
BEAMSTEP_API beamstep_beam_options beamstep_beam_defaults(void);
BEAMSTEP_API beamstep_best_subset_options beamstep_best_subset_defaults(void);

/* NULL options mean the defaults. On failure *result is NULL, and there is nothing to free. */
BEAMSTEP_API beamstep_status beamstep_select(const beamstep_data* data,
                                             const beamstep_select_options* options,
                                             const beamstep_control* control,
                                             beamstep_result** result, beamstep_error* error);
BEAMSTEP_API beamstep_status beamstep_multipath(const beamstep_data* data,
                                                const beamstep_multipath_options* options,
                                                const beamstep_control* control,
                                                beamstep_result** result, beamstep_error* error);
BEAMSTEP_API beamstep_status beamstep_beam(const beamstep_data* data,
                                           const beamstep_beam_options* options,
                                           const beamstep_control* control,
                                           beamstep_result** result, beamstep_error* error);
BEAMSTEP_API beamstep_status beamstep_best_subset(const beamstep_data* data,
                                                  const beamstep_best_subset_options* options,
                                                  const beamstep_control* control,
                                                  beamstep_result** result, beamstep_error* error);
/* One model, of the forced terms and `terms`. */
BEAMSTEP_API beamstep_status beamstep_fit(const beamstep_data* data, beamstep_integers terms,
                                          const beamstep_control* control, beamstep_result** result,
                                          beamstep_error* error);

/* Accepts NULL. */
BEAMSTEP_API void beamstep_free_result(beamstep_result* result);

/* Writes the weighted mean of the models' predicted means; with NULL weights they count equally.
 * x has the training data's columns, and offset is NULL or has x.rows values. `out_count` must be
 * x.rows, or for multinomial and ordinal x.rows * classes, which come row by row. */
BEAMSTEP_API beamstep_status beamstep_predict(const beamstep_model* models, const double* weights,
                                              int model_count, beamstep_matrix x,
                                              const double* offset, double* out,
                                              ptrdiff_t out_count, beamstep_error* error);

/* For Cox models that were fitted to `data`, which gives their baseline hazards: writes each row's
 * chance of no event up to each time, row by row, so `out_count` must be x.rows * time_count.
 * `strata` has x.rows labels, or is NULL if the data has none. The rest is as in beamstep_predict.
 */
BEAMSTEP_API beamstep_status beamstep_predict_survival(
    const beamstep_data* data, const beamstep_model* models, const double* weights, int model_count,
    beamstep_matrix x, const double* offset, const double* strata, const double* times,
    int time_count, double* out, ptrdiff_t out_count, beamstep_error* error);

#ifdef __cplusplus
}
#endif
