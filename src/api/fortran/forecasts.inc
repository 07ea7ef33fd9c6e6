! The module's forecasts as results, its updates, and its stepper.

  subroutine predict_table(self, table, result, stat, options)
    class(tamarack_model), intent(in) :: self
    type(tamarack_table), intent(in) :: table
    type(tamarack_result), intent(inout) :: result
    integer, intent(out) :: stat
    type(tamarack_options), intent(in), optional :: options
    type(c_ptr) :: made
    made = c_null_ptr
    stat = c_predict_table(self%handle, table%handle, handle_of(options), made)
    call replace_result(result, made)
  end subroutine

  subroutine score_table(self, table, errors, stat, options)
    class(tamarack_model), intent(in) :: self
    type(tamarack_table), intent(in) :: table
    type(tamarack_result), intent(inout) :: errors
    integer, intent(out) :: stat
    type(tamarack_options), intent(in), optional :: options
    type(c_ptr) :: made
    made = c_null_ptr
    stat = c_score_table(self%handle, table%handle, handle_of(options), made)
    call replace_result(errors, made)
  end subroutine

  subroutine backtest_tables(self, formula, every, window, one_step, forecasts, errors, leads, stat, options)
    class(tamarack_table), intent(in) :: self
    character(*), intent(in) :: formula, every, window
    logical, intent(in) :: one_step
    type(tamarack_result), intent(inout) :: forecasts, errors, leads
    integer, intent(out) :: stat
    type(tamarack_options), intent(in) :: options
    type(c_ptr) :: made(3)
    made = c_null_ptr
    stat = c_backtest_tables(self%handle, to_c(formula), options%handle, to_c(every), to_c(window), &
                             merge(1, 0, one_step), made(1), made(2), made(3))
    call replace_result(forecasts, made(1))
    call replace_result(errors, made(2))
    call replace_result(leads, made(3))
  end subroutine

  subroutine combine(self, target, experts, result, stat, options)
    class(tamarack_table), intent(in) :: self
    character(*), intent(in) :: target, experts
    type(tamarack_result), intent(inout) :: result
    integer, intent(out) :: stat
    type(tamarack_options), intent(in) :: options
    type(c_ptr) :: made
    made = c_null_ptr
    stat = c_combine(self%handle, to_c(target), to_c(experts), options%handle, made)
    call replace_result(result, made)
  end subroutine

  ! counts are the rows that were added, known and corrected.
  subroutine update(self, table, stat, counts)
    class(tamarack_model), intent(inout) :: self
    type(tamarack_table), intent(in) :: table
    integer, intent(out) :: stat
    integer(c_int64_t), intent(out), optional :: counts(3)
    integer(c_int64_t) :: found(3)
    type(c_ptr) :: made
    made = c_null_ptr
    found = 0
    stat = c_update(self%handle, table%handle, made, found)
    call replace_model(self, made)
    if (present(counts)) counts = found
  end subroutine

  subroutine create_stepper(self, model, stat, rows_per_horizon)
    class(tamarack_stepper), intent(inout) :: self
    type(tamarack_model), intent(in) :: model
    integer, intent(out) :: stat
    integer, intent(in), optional :: rows_per_horizon
    integer(c_int64_t) :: rows
    type(c_ptr) :: made
    rows = 0
    if (present(rows_per_horizon)) rows = rows_per_horizon
    stat = c_stepper_create(model%handle, rows, made)
    if (stat /= tamarack_ok) return
    call c_stepper_free(self%handle)
    self%handle = made
  end subroutine

  real(c_double) function weight_or_usual(weight)
    real(c_double), intent(in), optional :: weight
    weight_or_usual = ieee_value(0.0_c_double, ieee_quiet_nan)
    if (present(weight)) weight_or_usual = weight
  end function

  subroutine step_predict(self, group, time, inputs, prediction, stat)
    class(tamarack_stepper), intent(in) :: self
    integer, intent(in) :: group
    real(c_double), intent(in) :: time
    real(c_double), contiguous, intent(in) :: inputs(:)
    real(c_double), intent(inout) :: prediction
    integer, intent(out) :: stat
    stat = c_stepper_predict(self%handle, group - 1_c_int64_t, time, inputs, size(inputs, kind=c_int64_t), prediction)
  end subroutine

  subroutine step_quantile(self, group, time, inputs, level, quantile, stat, weight)
    class(tamarack_stepper), intent(in) :: self
    integer, intent(in) :: group
    real(c_double), intent(in) :: time, level
    real(c_double), contiguous, intent(in) :: inputs(:)
    real(c_double), intent(inout) :: quantile
    integer, intent(out) :: stat
    real(c_double), intent(in), optional :: weight
    stat = c_stepper_quantile(self%handle, group - 1_c_int64_t, time, inputs, size(inputs, kind=c_int64_t), level, &
                              weight_or_usual(weight), quantile)
  end subroutine

  subroutine step_update(self, group, time, inputs, target, stat, weight)
    class(tamarack_stepper), intent(inout) :: self
    integer, intent(in) :: group
    real(c_double), intent(in) :: time, target
    real(c_double), contiguous, intent(in) :: inputs(:)
    integer, intent(out) :: stat
    real(c_double), intent(in), optional :: weight
    stat = c_stepper_update(self%handle, group - 1_c_int64_t, time, inputs, size(inputs, kind=c_int64_t), target, &
                            weight_or_usual(weight))
  end subroutine

  subroutine stepped_model(self, model, stat)
    class(tamarack_stepper), intent(in) :: self
    type(tamarack_model), intent(inout) :: model
    integer, intent(out) :: stat
    type(c_ptr) :: made
    made = c_null_ptr
    stat = c_stepper_model(self%handle, made)
    call replace_model(model, made)
  end subroutine

  subroutine free_stepper(self)
    class(tamarack_stepper), intent(inout) :: self
    call c_stepper_free(self%handle)
    self%handle = c_null_ptr
  end subroutine
