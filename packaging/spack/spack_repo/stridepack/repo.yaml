repo:
  namespace: stridepack
  api: v2.0
