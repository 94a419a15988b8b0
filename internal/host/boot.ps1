# Finds Blender on Windows and has it run the add-on's boot module. See setup.go for what it prints.
$ProgressPreference = 'SilentlyContinue'
[Console]::OutputEncoding = New-Object Text.UTF8Encoding
function Say($text) { [Console]::WriteLine("`nSNAIL $text"); exit 0 }
function Full($path) { [IO.Path]::Combine($HOME, ($path -replace '^~[\\/]?')) }
$data = Full {{quote (or .Data "~/.snail")}}
$given = {{quote .Blender}}
{{if not .Start}}if (!(Test-Path -LiteralPath "$data/state/service.json")) { Say stopped }{{end}}
{{if .UnlessDown}}if (Test-Path -LiteralPath "$data/state/taken-down") { Say stopped }{{end}}
if ($given) {
  $all = @((Full $given), "$(Full $given)/blender.exe")
} else {
  $all = @(Get-Command blender.exe -ea 0 | % Source)
  foreach ($in in "$env:ProgramFiles/Blender Foundation/*", "${env:ProgramFiles(x86)}/Steam/steamapps/common/Blender", "$HOME/scoop/apps/blender/current", "$HOME/blender*") {
    $all += @(Get-Item "$in/blender.exe" -ea 0 | Sort-Object FullName -Descending | % FullName)
  }
}
$found = $all | ? { Test-Path -LiteralPath $_ -PathType Leaf } | Select-Object -First 1
if (!$found) { Say no-blender }
$env:SNAIL_ZIP = [IO.Path]::GetFullPath("$data/addon/{{.Archive}}")
if (!(Test-Path -LiteralPath $env:SNAIL_ZIP)) {
  $null = [IO.Directory]::CreateDirectory("$data/addon")
  Say "missing $env:SNAIL_ZIP"
}
$env:SNAIL_BOOT = '{{.Request}}'
& $found --background --factory-startup --python-exit-code 1 --python-expr "import os, sys; sys.path.insert(0, os.environ['SNAIL_ZIP']); from snail_bridge import boot; boot.main()"
exit $LASTEXITCODE
