# Writes terms.csv: generated rows, with the values that mgcv fits by REML for cyclic splines and by=, on the same knots.
library(mgcv)
set.seed(12)
d <- data.frame(x = round(runif(200), 3), h = round(runif(200, 0, 24), 2), z = round(rnorm(200, 2), 2), level = sample(4, 200, TRUE))
d$y <- round(sin(d$h * pi / 12 + d$level / 3) * (1 + d$x) + d$z * (sin(5 * d$x) + d$level / 3) / 2 + rnorm(200, sd = 0.3), 3)
d$factor <- factor(d$level)
fitted_by <- function(formula, k) {
  knots <- list(h = c(0, 24), x = min(d$x) + (diff(range(d$x)) + 2e-12) / k * (-3:(k + 3)) - 1e-12)
  round(fitted(gam(formula, data = d, knots = knots, method = "REML")), 6)
}
cyclic <- fitted_by(y ~ te(h, x, bs = c("cp", "ps"), k = c(8, 7), np = FALSE), 4)
varying <- fitted_by(y ~ s(h, bs = "cp", k = 10) + s(x, by = z, bs = "ps", k = 13) + s(factor, z, bs = "re"), 10)
by_level <- fitted_by(y ~ factor + s(h, by = factor, bs = "cp", k = 10, id = 1) + s(x, bs = "ps", k = 13), 10)
write.csv(cbind(d[1:5], cyclic, varying, by_level), "terms.csv", row.names = FALSE, quote = FALSE)
