resources:
- web.yaml
configMapGenerator:
- name: web
  literals:
  - REGION=${REGION}
