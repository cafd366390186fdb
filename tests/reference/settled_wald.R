# Writes settled_wald.txt: R's Wald statistics once glm has been restarted from its own answer.
# glm takes its covariance from the weights of the last iteration but one, which leaves the `wald`
# figures in the JSON files up to 1.3e-6 (relative) from the exact ones. A restart removes that lag.
# Usage, from this folder: Rscript settled_wald.R FOLDER_OF_CSV_FILES
for (file in list.files(pattern = "json$")) {
  about <- jsonlite::fromJSON(file)
  if (about$separated) next
  name <- sub(".json", "", file, fixed = TRUE)
  d <- read.csv(file.path(commandArgs(TRUE)[1], paste0(name, ".csv")), na.strings = "")
  terms <- names(about$predictors)
  for (t in terms) if (length(about$predictors[[t]]) > 1) d[[t]] <- factor(d[[t]], about$predictors[[t]])
  d$y <- as.integer(d[[about$outcome]] == about$positive)
  exact <- glm.control(epsilon = 1e-12, maxit = 100)
  first <- glm(reformulate(terms, "y"), binomial, d, control = exact)
  fit <- glm(reformulate(terms, "y"), binomial, d, start = coef(first), control = exact)
  for (i in seq_along(terms)) {
    own <- attr(model.matrix(fit), "assign") == i
    chisq <- coef(fit)[own] %*% solve(vcov(fit)[own, own], coef(fit)[own])
    cat(name, terms[i], sprintf("%.15g\n", chisq), file = "settled_wald.txt", append = TRUE)
  }
}
