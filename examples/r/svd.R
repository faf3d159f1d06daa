# irlba as an lsi-audit subject:  lsi-audit run "cmd:Rscript examples/r/svd.R" --accuracy 0.1
suppressMessages(library(irlba))
library(jsonlite)

fit <- function(request) {
  set.seed(0)
  a <- request$matrix * 1.0  # whole numbers arrive as integers
  found <- do.call(irlba, c(list(a, nv = request$k), request$options))
  list(u = found$u, s = found$d, vt = t(found$v))
}

input <- file("stdin", open = "r")
while (length(line <- readLines(input, n = 1))) {
  reply <- tryCatch(fit(fromJSON(line)), error = function(e) list(error = unbox(conditionMessage(e))))
  # 17 significant digits round-trip; jsonlite's default is 4 decimals.
  text <- toJSON(reply, digits = I(17), na = "string")
  cat(gsub('Inf"', 'Infinity"', gsub('"NA"', '"NaN"', text)), "\n", sep = "")
  flush(stdout())
}
