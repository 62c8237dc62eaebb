# make-rpm has already put the files in place. The program must stay as it is, and old rpms must
# be able to unpack it.
%global __spec_install_pre %{nil}
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio
%global _rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm

Name: jitprof
Version: %{jitprof_version}
Release: 1
Summary: Sampling profiler for JIT runtimes
License: MIT AND LGPL-2.0-or-later AND LGPL-2.1-or-later AND LGPL-3.0-or-later AND BSD-2-Clause AND BSD-2-Clause-Patent AND BSD-3-Clause AND X11 AND Zlib AND NCSA AND GPL-3.0-or-later WITH GCC-exception-3.1
AutoReqProv: no
Recommends: libcurl.so.4()(64bit)
Recommends: ca-certificates

%description
Whole stacks with the right names, kernel, native and JIT frames together,
with no frame pointers and no restart. Includes an always-on agent, whose
service is not enabled by default.

The program is static. It needs libcurl only to push over HTTPS.

%post
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || :
	systemctl try-restart jitprof.service || :
fi

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
	systemctl disable --now jitprof.service || :
fi

%postun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
	systemctl daemon-reload || :
	systemctl reset-failed jitprof.service 2>/dev/null || :
fi

%files
%defattr(-,root,root,755)
/usr/bin/jitprof
/usr/lib/systemd/system/jitprof.service
/usr/share/bash-completion/completions/jitprof
%config(noreplace) /etc/default/jitprof
%dir %attr(700,root,root) /var/lib/jitprof
%doc /usr/share/man/man1/jitprof.1.gz
%doc /usr/share/doc/jitprof
%license /usr/share/licenses/jitprof
