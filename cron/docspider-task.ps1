# Registers a daily crawl for the current user. Run: powershell -ExecutionPolicy Bypass -File docspider-task.ps1
param(
    [string]$Docspider = (Get-Command docspider -ErrorAction Stop).Source,
    [string]$At = "03:17"
)

$action = New-ScheduledTaskAction -Execute $Docspider -Argument "crawl" -WorkingDirectory $env:USERPROFILE
$trigger = New-ScheduledTaskTrigger -Daily -At $At
$settings = New-ScheduledTaskSettingsSet -StartWhenAvailable -RunOnlyIfNetworkAvailable -MultipleInstances IgnoreNew `
    -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries -ExecutionTimeLimit (New-TimeSpan -Hours 20)
Register-ScheduledTask -TaskName "docspider" -Description "Refresh the docspider index" `
    -Action $action -Trigger $trigger -Settings $settings -Force
