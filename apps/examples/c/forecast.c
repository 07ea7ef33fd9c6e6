/* Loads a model with one input, and predicts one of its groups: forecast MODEL.h5 GROUP VALUE */
#include <stdio.h>
#include <stdlib.h>
#include <tamarack/tamarack.h>

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const double input = strtod(argv[3], NULL);
  tamarack_model* model = NULL;
  int64_t group = 0;
  double prediction = 0;

  tamarack_status status = tamarack_start();
  if (status == TAMARACK_OK) status = tamarack_model_load(argv[1], &model);
  if (status == TAMARACK_OK) status = tamarack_model_find_group(model, argv[2], &group);
  if (status == TAMARACK_OK) status = tamarack_predict_row(model, group, &input, 1, &prediction);

  if (status == TAMARACK_OK) {
    printf("%.12f\n", prediction);
  } else {
    fputs(tamarack_message(), stderr);
  }
  tamarack_model_free(model);
  tamarack_stop();
  return status == TAMARACK_OK ? 0 : 1;
}
