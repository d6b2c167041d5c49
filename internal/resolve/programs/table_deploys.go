package programs

// What costs much, in the large clouds. The machine types are those with GPUs or other accelerators.
const (
	awsGPUs     = "[pg][2-9]*.*large|g[3-9]*.metal|gr[6-9]*large|trn[1-9]*large|inf[1-9]*large|dl[1-9]*large|ml.[pg][2-9]*|ml.trn*|ml.inf*"
	googleGPUs  = "a[2-4]*-*gpu-*|g[24]-standard-*|nvidia-tesla-*|nvidia-*[0-9]*|NVIDIA_*"
	azureGPUs   = "[Ss]tandard_[Nn][CDVGcdvg]*|STANDARD_N[CDVG]*"
	awsSpending = `* purchase-*|create-savings-plan|create-capacity-reservation*|allocate-hosts|register-domain;
		* transfer-domain|renew-domain;
		* create-provisioned-model-throughput|create-reserved-instances-listing|create-training-plan; shield create-subscription;
		* run-instances|request-spot-*|create-fleet|create-nodegroup|create-*-job|create-notebook-instance|create-cluster ... ` + awsGPUs + `;
		* create-endpoint-config|create-app|modify-instance-attribute ... ` + awsGPUs
	googleSpending = `not ... instance-templates create*;
		... billing ... link; ... commitments|reservations|future-reservations create*; ... registrations register;
		... tpus ... create; ... create|create-with-container --accelerator|--gpu|--accelerator-type;
		... create|create-with-container ... ` + googleGPUs
	azureSpending = `reservations ... purchase; billing-benefits savings-plan-order* create; capacity reservation create;
		billing subscription move; appservice domain create; ... create|add !--validate|--what-if ... ` + azureGPUs
)

// deployTools put an app on a server, or rent machines.
var deployTools = []Program{
	{Names: "cap mina dep envoy", Deploys: "... deploy|deploy:migrate|deploy:rollback !-n|--plan|-s|--simulate|--pretend|-T|--tasks"},
	{Names: "fab", Deploys: "... deploy*"},
	{Names: "kamal", Deploys: "deploy|redeploy|setup|rollback"},
	{Names: "eb zappa chalice amplify copilot arc", Deploys: "deploy|update|publish|push; svc|job deploy"},
	{Names: "vapor modal dokku caprover surge trigger.dev deployctl", Deploys: "deploy"},
	{Names: "terminus", Promotes: "env:deploy *.live"},
	{Names: "convex", Deploys: "deploy", Previews: "--preview-create|--preview-name"},
	{Names: "render", Deploys: "deploys create"},
	{Names: "func", Deploys: "azure functionapp publish"},
	{Names: "nomad", Deploys: "run; job run"},
	{Names: "upsun platform", Deploys: "push|redeploy|environment:push|environment:redeploy"},
	{Names: "shopify", Deploys: "app|hydrogen deploy; theme push", Promotes: "theme push -l|--live|-p|--publish; theme publish"},
	{Names: "eas", Deploys: "deploy|submit|update; build --auto-submit"},
	{Names: "fastlane", Deploys: "... deploy*|deliver|supply|upload_to_*_store"},
	{Names: "ansible-playbook", Deploys: "not ... ping.y*|*/ping.y*|*facts.y*|*status.y*; !-C|--check|--syntax-check|--list-*"},
	{Names: "nixos-rebuild", Deploys: "switch|boot --target-host"},
	{Names: "helmfile", Deploys: "apply|sync"},
	{Names: "skaffold", Deploys: "run|deploy|apply"},
	{Names: "argocd", Deploys: "app sync|rollback"},

	{Names: "runpodctl", Spends: "create pod|pods; pod create"},
	{Names: "vastai", Spends: "create|launch instance"},
	{Names: "sky", Spends: "... launch --gpus !--dryrun"},
	{Names: "brev", Spends: "create|start -g|--gpu"},
	{Names: "oci", Spends: "... launch|create ... [BV]M.GPU*"},
	{Names: "vultr-cli", Spends: "... create ... vcg-*|vbm-*-gpu"},
	{Names: "hf", Spends: "jobs ... run ... t4-*|l4x*|l40s*|a10g-*|a100*|h[12]00*"},
}

// deviceTools work on a phone, a simulator or a board.
var deviceTools = []Program{
	// An Android package that ends in .test holds only an app's tests.
	{Names: "adb", Erases: "not uninstall *.test; uninstall !-k"},
	{Names: "pm", Erases: "not * *.test; clear !--cache-only; uninstall !-k; remove-user"},
	{Names: "cmd", Erases: "package clear !--cache-only; package uninstall !-k; testharness enable"},
	{Names: "am", Erases: "broadcast ... *MASTER_CLEAR|*FACTORY_RESET"},
	{Names: "content", Erases: "delete --uri !--where"},
	{Names: "recovery twrp", Erases: "--wipe_data; wipe|format data"},
	{Names: "run-as", Wraps: 2},
	{Names: "fastboot", Erases: "not * cache !-w; -w; erase|format|format:*; flash userdata; flashing|oem unlock*|lock*"},
	{Names: "emulator", Erases: "-wipe-data"},
	{Names: "avdmanager", Erases: "delete avd"},
	{Names: "simctl", Erases: "not delete unavailable; erase|delete|uninstall; keychain * reset"},
	{Names: "devicectl", Erases: "device uninstall"},
	{Names: "idb ideviceinstaller cfgutil", Erases: "erase|uninstall|restore|remove-app; -U|--uninstall"},
	{Names: "ios-deploy", Erases: "-r|--uninstall|-9|--uninstall_only"},
	{Names: "idevicebackup2", Erases: "restore"},
	{Names: "flatpak", Erases: "uninstall|remove --delete-data"},
	{Names: "snap", Erases: "remove --purge"},
	{Names: "defaults", Erases: "not delete * *; not delete /*; delete *"},
	{Names: "wsl wsl.exe", Erases: "--unregister"},
	{Names: "idevicerestore", Erases: "-e|--erase"},
	{Names: "west", Erases: "flash --erase"},
	{Names: "esptool esptool.py idf.py espflash", Erases: "erase_flash|erase-flash"},
	{Names: "nrfjprog", Erases: "-e|--eraseall|--recover"},
	{Names: "st-flash pyocd probe-rs picotool nrfutil", Erases: "erase; device erase|recover"},
	{Names: "pio platformio", Erases: "run -t|--target ... erase"},
	{Names: "ykman", Erases: "* reset"},
}
