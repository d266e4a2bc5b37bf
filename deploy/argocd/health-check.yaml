# kubectl -n argocd patch configmap argocd-cm --patch-file health-check.yaml
data:
  resource.customizations.health.hearth-operator.io_Stack: |
    local status = obj.status or {}
    local deleting = obj.metadata.deletionTimestamp ~= nil
    if status.observedGeneration ~= obj.metadata.generation then
      local change = deleting and "the delete" or "this spec"
      return {status = "Progressing", message = "Waiting for Hearth to see " .. change .. "."}
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, stalled = conditions.Ready, conditions.Stalled

    if stalled ~= nil and stalled.status == "True" then
      return {status = "Degraded", message = stalled.reason .. ": " .. stalled.message}
    end
    if ready == nil then
      return {status = "Progressing", message = "Waiting for Hearth to report."}
    end
    if deleting and ready.reason ~= "DeletionProtected" then
      return {status = "Progressing", message = ready.status == "True" and "Deleting." or ready.message}
    end
    if ready.status == "True" then
      return {status = "Healthy", message = ready.message}
    end
    if ready.reason == "Suspended" or ready.reason == "ApprovalRequired" or deleting then
      return {status = "Suspended", message = ready.message}
    end
    return {status = "Progressing", message = ready.message}
