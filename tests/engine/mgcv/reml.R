# Writes reml.csv: three groups of generated rows, each with the values that mgcv fits by REML on the same knots.
library(mgcv)
set.seed(11)
knots_of <- function(x, k) min(x) + (diff(range(x)) + 2e-12) / k * (-3:(k + 3)) - 1e-12
groups <- lapply(0:2, function(g) {
  d <- as.data.frame(round(matrix(runif(450), ncol = 3, dimnames = list(NULL, c("a", "b", "c"))), 3))
  d$level <- sample(6, 150, replace = TRUE)
  d$w <- sample(3, 150, replace = TRUE)
  truth <- sin((3 + 2 * g) * d$a) * (1 + d$b) + exp(d$b * g / 2) + d$c / 5 + cos(d$level) / 3
  d$y <- round(truth + rnorm(150, sd = (0.2 + 0.2 * g) / sqrt(d$w)), 3)
  d$factor <- factor(d$level)
  additive <- gam(y ~ s(a, bs = "ps", k = 13) + s(b, bs = "ps", k = 13) + c + s(factor, bs = "re"),
    data = d, weights = w, knots = lapply(d[c("a", "b")], knots_of, 10), method = "REML")
  tensor <- gam(y ~ te(a, b, bs = "ps", k = 7, np = FALSE),
    data = d, weights = w, knots = lapply(d[c("a", "b")], knots_of, 4), method = "REML")
  cbind(g, d[1:6], additive = round(fitted(additive), 6), tensor = round(fitted(tensor), 6))
})
write.csv(do.call(rbind, groups), "reml.csv", row.names = FALSE, quote = FALSE)
