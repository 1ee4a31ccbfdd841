repo:
  namespace: pmcapi
  api: v2.0
