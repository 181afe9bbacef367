"""CAs for the host, or for one of its services. A request goes through the files in this order:

options.py, wanted.py    what the operator asks for
change.py                the plan, made with the help of the rest
inventory.py             the same change, as an inventory entry
anchors.py               our certificate files, in either kind of store
host_store.py            the host's store; with host_layouts.py and host_sources.py
service_store.py         a service's own store; with subject_hash.py
service.py               the service's variables, and its restart
endpoints.py             the handshakes that prove it; with handshake_faults.py
lost_roots.py            the guard on taking a CA away

audit.py has the checks that diagnosis runs.
"""
