# Writes effects.csv: for the rows of reml.csv, mgcv's slope, curve and effects of levels, with their standard errors.
library(mgcv)
knots_of <- function(x, k) min(x) + (diff(range(x)) + 2e-12) / k * (-3:(k + 3)) - 1e-12
groups <- lapply(split(read.csv("reml.csv"), ~g), function(d) {
  d$factor <- factor(d$level)
  model <- gam(y ~ s(a, bs = "ps", k = 13) + s(b, bs = "ps", k = 13) + c + s(factor, bs = "re"),
    data = d, knots = lapply(d[c("a", "b")], knots_of, 10), method = "REML")
  at <- data.frame(a = seq(min(d$a), max(d$a), length.out = 6), b = 0.5, c = 0.5, factor = factor(1:6))
  curve <- predict(model, at, type = "terms", se.fit = TRUE)
  # mgcv does not centre a random effect.
  own <- grep("factor", names(coef(model)))
  centred <- sweep(diag(6), 2, colMeans(model.matrix(model)[, own]))
  slope <- summary(model)$p.table["c", ]
  data.frame(g = d$g[1], term = rep(c("l(c)", "s(a)", "c(level)"), c(1, 6, 6)),
    estimate = signif(c(slope[1], curve$fit[, "s(a)"], centred %*% coef(model)[own]), 7),
    se = signif(c(slope[2], curve$se.fit[, "s(a)"], sqrt(diag(centred %*% model$Vp[own, own] %*% t(centred)))), 7),
    p = signif(c(slope[4], rep(NA, 12)), 7))
})
write.csv(do.call(rbind, groups), "effects.csv", row.names = FALSE, quote = FALSE, na = "")
