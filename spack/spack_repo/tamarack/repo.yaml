repo:
  namespace: tamarack
  api: v2.0
