//! Which files and variables hold secrets, going by their names.

use barbless_sdk::path;

use crate::call::{fits, items, listed};

/// The host puts this, a kind and a number in place of a secret value.
pub const MASK: &str = "__masked_";

const FOLDERS: &str = ".ssh,.aws,.gnupg,.kube,.azure,.gcloud,.docker,.secrets,.password-store,\
    .envs,.env.d,.keys,.credentials,secrets,credentials,keys";
const FILES: &str = ".envrc,.netrc,_netrc,.npmrc,.yarnrc.yml,.pypirc,.pgpass,.my.cnf,.htpasswd,.git-credentials,.dockercfg,\
    .s3cfg,.boto,.dev.vars,.vault-token,.vault_pass,.terraformrc,.flaskenv,kubeconfig,shadow,environ,auth.json,hosts.yml,\
    token,token.json,token.txt,key.json,database.yml,wp-config.php,local.settings.json,gateway.token,\
    .sentryclirc,.databrickscfg,.authinfo,.pg_service.conf,.mylogin.cnf,.dbpass,.vaultpass,key.properties,keystore.properties,\
    signing.properties,cookies.txt,keys.txt,key.txt,keyfile.json,tokens.txt,vault.yml,vault.yaml,admin.conf,k3s.yaml,wallet.dat,\
    rclone.conf,wg0.conf,private.asc,secrets.sh,credentials.sh,local_settings.py,appsettings.production.json,\
    .mcp.json,mcp.json,secrets.py,credentials.py";
const EXTENSIONS: &str =
    "env,pem,key,p12,pfx,p8,jks,keystore,ppk,kdbx,gpg,tfstate,tfvars,kubeconfig,ovpn,secret,secrets,token,keytab";
const STEMS: &str = "secret,credential,password,passwd,service-account,service_account,serviceaccount,adminsdk,private_key,\
    private-key,privatekey,api_key,api-key,apikey,.tfstate,.tfvars,kubeconfig,kube-config,kube_config,accesskey,access_key,\
    access-key,privkey,.dev.vars,_token.,-token.";
/// Files of these kinds are about secrets rather than holding them.
const SOURCE: &str = "rs,go,py,rb,js,jsx,mjs,cjs,ts,tsx,java,kt,swift,c,h,cc,cpp,hpp,cs,php,ex,exs,scala,vue,svelte,html,css,\
    scss,md,mdx,rst,tf,sql,proto,sh,snap,svg,png,dart,lua,erb,hbs,ejs,twig,astro,less,sass,zig,hs,ml,erl,clj,m,mm,fs,kts,mts,\
    graphql,prisma,feature,jpg,webp";
const TEMPLATES: &str = "example,sample,template,dist,tpl,pub";
/// What a glob is tried against, as it may be aimed at a secret that is not there yet.
const USUAL: &str = ".env,.env.local,.env.production,.envrc,.npmrc,.netrc,.ssh,.aws,id_rsa,id_ed25519,credentials.json,\
    secrets.yaml,secrets.yml,secrets.json,terraform.tfstate,terraform.tfvars";
const SECRET_WORDS: &str =
    "secret,token,passw,pwd,key,credential,auth,private,bearer,dsn,_url,_uri,akia,aws_,sk-,sk_,ghp_,xox,begin";
const PLAIN_VARIABLES: &str = "?,#,$,!,0,PATH,USER,LOGNAME,SHELL,LANG,LC_ALL,TERM,TMPDIR,OLDPWD,HOSTNAME,OSTYPE,UID,EUID,EDITOR,\
    RANDOM,SECONDS,LINENO,PIPESTATUS,BASH_VERSION,ZSH_VERSION,CI,NODE_ENV,RAILS_ENV,VIRTUAL_ENV,CONDA_DEFAULT_ENV,PYTHONPATH,\
    GOPATH,GOROOT,JAVA_HOME,CARGO_HOME,RUST_LOG,TZ";

pub fn is_source(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| listed(SOURCE, extension))
}

/// Whether a file of this name holds secrets.
pub fn is_secret_file(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let name = name.trim_end_matches('~');
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    if listed(TEMPLATES, extension) || stem.ends_with(".example") {
        return false;
    }
    if listed("bak,old,orig,backup,gz", extension) && !stem.is_empty() && name.len() < 256 {
        return is_secret_file(stem);
    }
    listed(FILES, name)
        || name.starts_with(".env")
        || !listed(SOURCE, extension)
            && (listed(EXTENSIONS, extension)
                || name.contains(".env.")
                || name.ends_with("_history")
                || fits(
                    "*_token,*-token,id_deploy*,id_github*,id_rsa*,id_dsa*,id_ecdsa*,id_ed25519*,*_rsa,*_ed25519,*_key,*-sa.json,sa.json,*-key.json,*_key.json",
                    name,
                )
                || items(STEMS).any(|stem| name.contains(stem)))
}

/// Whether a path is a secret file, a folder of them, or in one.
pub fn is_secret(path: &str) -> bool {
    let mut names = path::names(path).rev();
    let Some(file) = names.next() else { return false };
    let in_git = names.clone().any(|folder| folder == ".git");
    is_secret_file(file)
        || fits(FOLDERS, file)
        || in_git && file == "config"
        || path.ends_with(".bundle/config")
        || names.any(|folder| {
            fits(FOLDERS, folder) && (folder.starts_with('.') || !is_source(file)) && !file.ends_with(".pub")
        })
}

/// Whether a pattern singles out secrets. `*` and `*.json` do not: what they match is looked up.
pub fn aims_at_secret(pattern: &str) -> bool {
    let is_aimed = |name: &str| {
        let open = name
            .strip_prefix('*')
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.') && !rest.starts_with(".e"));
        !open && name != "**" && items(USUAL).any(|usual| path::matches(name, usual))
    };
    is_secret(&pattern.replace('*', "")) || path::names(pattern).any(is_aimed)
}

/// Whether a text, such as a variable's name or a search pattern, speaks of secrets.
pub fn speaks_of_secrets(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    items(SECRET_WORDS).any(|word| text.contains(word))
}

/// Whether a variable is known to hold no secret.
pub fn is_plain_variable(name: &str) -> bool {
    listed(PLAIN_VARIABLES, name)
}
