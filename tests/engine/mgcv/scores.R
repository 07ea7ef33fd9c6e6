# Writes scores.csv: four groups of generated rows, each with the GCV score that mgcv reaches on the same knots.
library(mgcv)
set.seed(7)
knots_of <- function(x, k = 10) min(x) + (diff(range(x)) + 2e-12) / k * (-3:(k + 3)) - 1e-12
groups <- lapply(0:3, function(g) {
  d <- as.data.frame(round(matrix(runif(360), ncol = 3, dimnames = list(NULL, c("a", "b", "c"))), 3))
  d$y <- round(sin((3 + 2 * g) * d$a) + exp(d$b * g / 2) + rnorm(120, sd = 0.2 + 0.2 * g), 3)
  m <- gam(y ~ s(a, bs = "ps", k = 13) + s(b, bs = "ps", k = 13) + s(c, bs = "ps", k = 13),
    data = d, knots = lapply(d[c("a", "b", "c")], knots_of), gamma = 1.4)
  cbind(g, d, gcv = c(signif(unname(m$gcv.ubre), 10), rep(NA, 119)))
})
write.csv(do.call(rbind, groups), "scores.csv", row.names = FALSE, na = "")
